"""Uploading a launch's offline runs to W&B: all that is new, and nothing else."""

import contextlib
import fcntl
import hashlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from wbsweep.agent.journal import Journal, LineReader
from wbsweep.controllers.wandb.account import Account, find_account
from wbsweep.controllers.wandb.login import log_in
from wbsweep.controllers.wandb.upload import OfflineRun, upload
from wbsweep.errors import Refusal
from wbsweep.launch.handle import Launch
from wbsweep.launch.survey import survey
from wbsweep.store.trial import Trial

_TRIALS_AT_ONCE = 50  # their run files are copied, and an interruption loses only their upload
# From another machine only these come over, for the rest of a trial's folder holds its checkpoints.
_USUAL_PLACES = ("wandb", "work/wandb", "output/wandb")


@dataclass
class Round:
    """One pass over the launch."""

    server: str
    active: bool
    uploaded: int = 0
    failed: dict[str, str] = field(default_factory=dict)  # trial -> why


class Uploader:
    def __init__(self, launch: Launch, account: Account, flags: list[str]) -> None:
        self._launch, self._account, self._flags = launch, account, flags
        destination = hashlib.sha256(repr([account.server, *flags]).encode()).hexdigest()[:8]
        self.folder = launch.folder.runs_dir / launch.id / "sync" / destination
        self._journal = Journal(str(self.folder / "uploads.jsonl"))
        self._reader = LineReader(str(self.folder / "uploads.jsonl"))
        self._sent: dict[str, object] = {}  # of a trial or a run file: how far it had come when it was sent

    def round(self) -> Round:
        self._sent.update((row["name"], row["at"]) for row in self._reader.read_new())
        found = survey(self._launch)
        trials = [trial for trial in found.trials if trial.attempts and not trial.origin]
        trials = [trial for trial in trials if self._sent.get(trial.id) != trial.attempts]
        result = Round(self._account.server, found.active)
        for start in range(0, len(trials), _TRIALS_AT_ONCE):
            self._send(trials[start : start + _TRIALS_AT_ONCE], result)
        return result

    def _send(self, trials: list[Trial], result: Round) -> None:
        folder = self._launch.folder
        roots = [folder.paths.trial(trial.id).root for trial in trials]
        folder.mirror.pull([f"{root}/{place}" for root in roots for place in _USUAL_PLACES])
        runs = ((run, trial.id) for trial in trials for run in self._runs_of(trial))
        new = {run: id for run, id in runs if self._sent.get(run.staging.name + id) != [run.size, run.live]}
        failed = upload(self._account, list(new), self._flags)
        for run, id in new.items():
            if run in failed:
                result.failed[id] = failed[run]
            else:
                result.uploaded += 1
                self._journal.append({"name": run.staging.name + id, "at": [run.size, run.live]})
        for trial in trials:
            if trial.state != "running" and trial.id not in result.failed:
                self._journal.append({"name": trial.id, "at": trial.attempts})

    def _runs_of(self, trial: Trial) -> Iterator[OfflineRun]:
        folder = self._launch.folder
        root = folder.runs_dir / folder.paths.trial(trial.id).root
        files = sorted(root.rglob("offline-run-*/run-*.wandb"), key=lambda file: file.parent.name)
        for file in files:
            live = trial.state == "running" and file == files[-1]
            yield OfflineRun(file, file.stat().st_size, live, self.folder / trial.id / file.parent.name)


def sync(launch: Launch, entity: str | None, project: str | None, every_s: float | None) -> Iterator[Round]:
    """With `every_s` it goes on until the launch has ended."""
    launch.require_folder()
    if (account := find_account(launch.wandb_key)) is None:
        raise Refusal("No W&B key was found.", "Run `wandb login`, or set WANDB_API_KEY.")
    log_in(account)
    flags = [f"--{name}={value}" for name, value in (("entity", entity), ("project", project)) if value]
    uploader = Uploader(launch, account, flags)
    with open(uploader.folder / "lock", "a") as lock:
        with contextlib.suppress(OSError):  # some cluster file systems have no locks
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Refusal(f"{launch.id} is being uploaded by another `wbsweep sync`.") from None
        while True:
            yield (last := uploader.round())
            if every_s is None or not last.active:
                return
            time.sleep(every_s)
