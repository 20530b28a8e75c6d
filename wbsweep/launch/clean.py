"""Freeing disk space. The record, the journals and the results always stay."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import msgspec

from wbsweep.agent.ledger import TrialLog
from wbsweep.errors import Refusal
from wbsweep.launch.handle import Launch
from wbsweep.launch.survey import Survey, survey
from wbsweep.snapshot.repository import changes_between
from wbsweep.store.folder import LaunchFolder
from wbsweep.store.manifest import Manifest
from wbsweep.store.mirror import SharedDisk

Outputs = Literal["none", "incomplete", "all"]


@dataclass(frozen=True)
class Cleaning:
    sizes: dict[str, dict[str, int]]  # a kind of thing -> the bytes under each of its paths
    spared: list[str]


def plan_cleaning(launch: Launch, outputs: Outputs) -> Cleaning:
    launch.require_folder()
    found, folder, code = _ended(launch), launch.folder, launch.record.code
    others, spared = list(_other_launches(launch)), folder.mirror.out_of_reach(launch.id)
    unpacked = [f"{folder.paths.code}.{job.name}" for job in found.jobs]
    kinds = {"copies of the code": [folder.paths.code, *unpacked, folder.paths.scratch]}
    users = [
        id
        for id, manifest, cleaned in others
        if manifest.archive_sha256 == code.archive_sha256 and not cleaned
    ]
    if code.archive_sha256 and users:
        spared.append(f"the snapshot, which {users[0]} uses")
    elif changes_between(launch.root, code.commit, code.commit) is None:
        spared.append("the code, since its commit is no longer in this repository")
        kinds = {"copies of the code": [folder.paths.scratch]}
    elif code.archive_sha256:
        kinds["the snapshot"] = [code.archive]
    if outputs != "none":
        reused = {trial for _, manifest, _ in others for trial in manifest.reused.get(launch.id, ())}
        doomed = [
            each.id for each in folder.ledger.trials.values() if outputs == "all" or not _has_finished(each)
        ]
        if kept := reused.intersection(doomed):
            spared.append(f"the outputs of {len(kept):,} trials that other launches reuse")
        trials = [folder.paths.trial(id).root for id in doomed if id not in kept]
        kinds["trial folders"] = [folder.paths.trials] if outputs == "all" and not kept else trials
    sizes = {kind: folder.mirror.sizes(paths) for kind, paths in kinds.items()}
    return Cleaning({kind: paths for kind, paths in sizes.items() if paths}, spared)


def clean(launch: Launch, outputs: Outputs, agreed: Cleaning) -> None:
    folder = launch.folder
    with folder.lock():
        # The user may have taken a while to agree, and a trial may have been resumed and finished since.
        still = {path for paths in plan_cleaning(launch, outputs).sizes.values() for path in paths}
        paths = [path for paths in agreed.sizes.values() for path in paths if path in still]
        folder.mirror.remove(paths)
        SharedDisk(folder.runs_dir).remove(paths)  # the copies here of a folder that is elsewhere
        (folder.runs_dir / folder.paths.cleaned).touch()


def _has_finished(trial: TrialLog) -> bool:
    """Even once: `resume --all` keeps those outputs in its folder."""
    return any(attempt.reason in ("done", "pruned") for attempt in trial.attempts.values())


def _ended(launch: Launch) -> Survey:
    found = survey(launch)
    if found.active:
        raise Refusal(
            f"{launch.id} still has jobs.", f"Wait for them, or run `wbsweep stop {launch.id}` first."
        )
    return found


def _other_launches(launch: Launch) -> Iterator[tuple[str, Manifest, bool]]:
    """Each with whether it has been cleaned."""
    runs_dir = launch.folder.runs_dir
    for path in runs_dir.iterdir():
        other = LaunchFolder(runs_dir, path.name, SharedDisk(runs_dir))
        if path.name != launch.id:
            with contextlib.suppress(OSError, msgspec.DecodeError):
                yield path.name, other.manifest(), (runs_dir / other.paths.cleaned).exists()
