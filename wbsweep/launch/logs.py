"""The logs of trials and jobs, read as they grow, with secrets masked."""

import contextlib
import mmap
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wbsweep.errors import Refusal
from wbsweep.launch.handle import Launch
from wbsweep.launch.job_states import JobStatus, job_states
from wbsweep.launch.stop import find_job
from wbsweep.launch.variables import masker
from wbsweep.launch.wandb_runs import account_of
from wbsweep.store.mirror import SharedDisk

_CHUNK_BYTES = 1 << 20
_LINES_OF_MANY = 20


@dataclass(frozen=True)
class Selection:
    trial: str | None = None
    job: str | None = None
    failed: bool = False
    lines: int | None = None  # from the end of each log

    @property
    def single(self) -> bool:
        return bool(self.trial or self.job)


def read_logs(launch: Launch, selection: Selection, follow: bool) -> Iterator[tuple[str, str]]:
    """Pieces of text, each with the trial or job that it is from."""
    launch.require_folder()
    account = None
    with contextlib.suppress(Refusal):
        account = account_of(launch)
    mask = masker(launch.settings, account)
    lines = selection.lines if selection.lines is not None or selection.single else _LINES_OF_MANY
    offsets: dict[Path, int] = {}
    complete: set[str] = set()
    while True:
        jobs = job_states(launch)
        active = [job for job in jobs if job.active]
        is_last = not (follow and active)
        for label, path, has_ended in _logs(launch, selection, jobs, complete):
            if not isinstance(launch.folder.mirror, SharedDisk):
                mask.file(str(path))  # it may have been copied before the agent masked the original
            for piece in _read_new(path, offsets, lines, is_last or has_ended):
                yield label, mask.text(piece.decode(errors="replace"))
        if is_last:
            return
        lines = None
        time.sleep(min(max(0.5, *(job.target.poll_s for job in active)), 5))


def _logs(
    launch: Launch, selection: Selection, jobs: list[JobStatus], complete: set[str]
) -> list[tuple[str, Path, bool]]:
    """Each with whether it has ended. One that has is listed only once."""
    folder, ledger = launch.folder, launch.folder.ledger
    trials = [trial for trial in ledger.trials.values() if trial.attempts]
    if selection.job or not (selection.trial or selection.failed or trials or complete):
        chosen = [find_job(jobs, selection.job)] if selection.job else jobs
        return [(job.name, job.target.logs(job.job), not job.active) for job in chosen]
    if selection.trial:
        trials = [trial for trial in ledger.trials.values() if trial.id.startswith(selection.trial)]
        if len(trials) != 1:
            found = f"{len(trials):,} trials start" if trials else "No trial starts"
            raise Refusal(f"{found} with {selection.trial}.", "`wbsweep results` lists the trials.")
    elif selection.failed:
        trials = [trial for trial in trials if ledger.state(trial) == "failed"]
    logs = {
        path: (trial.id, ledger.reason(trial.attempts[number]) is not None)
        for trial in trials
        for number in sorted(trial.attempts)[0 if selection.trial else -1 :]
        if (path := folder.paths.trial(trial.id).log(number)) not in complete
    }
    folder.mirror.pull(list(logs))
    complete.update(path for path, (_, has_ended) in logs.items() if has_ended)
    return [(label, folder.runs_dir / path, has_ended) for path, (label, has_ended) in logs.items()]


def _read_new(path: Path, offsets: dict[Path, int], lines: int | None, to_the_end: bool) -> Iterator[bytes]:
    """In whole lines, so that no secret is cut in two before it is masked."""
    if not path.is_file() or path.stat().st_size <= offsets.get(path, 0):
        return
    with open(path, "rb") as file:
        if lines is not None:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                offsets[path] = _start_of_last(content, lines)
        file.seek(offsets.setdefault(path, 0))
        while piece := file.read(_CHUNK_BYTES) + file.readline(_CHUNK_BYTES):
            if not to_the_end and len(piece) < _CHUNK_BYTES:
                piece = piece[: max(piece.rfind(b"\n"), piece.rfind(b"\r")) + 1]
            offsets[path] = file.seek(offsets[path] + len(piece))
            if not piece:
                return
            yield piece


def _start_of_last(content: mmap.mmap, lines: int) -> int:
    end = len(content) - 1
    for _ in range(lines):
        if (end := content.rfind(b"\n", 0, end)) < 0:
            break
    return end + 1
