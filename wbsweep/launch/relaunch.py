"""Running a recorded launch again: the same commit, sweep, seed and settings."""

from dataclasses import replace
from typing import Any

from wbsweep.config.defaults_file import settings_from_data
from wbsweep.config.space import with_seeds
from wbsweep.config.sweep_file import apply_settings, parse_sweep
from wbsweep.errors import Refusal
from wbsweep.launch.check import Inputs
from wbsweep.launch.draft import Request
from wbsweep.launch.handle import Launch
from wbsweep.launch.trials import trials_of
from wbsweep.results.ranking import rank
from wbsweep.snapshot.pin import Pin, pin


def relaunch_request(launch: Launch, flags: dict[str, Any], top: int | None, dry_run: bool) -> Request:
    record = launch.record
    other_code = "commit" in flags.get("git", {})
    flags = {**flags, "git": {"commit": record.code.commit, **flags.get("git", {})}}
    settings = settings_from_data(record.settings, flags)
    image = record.image if settings.target == record.target and "image" not in flags else None
    sweep = apply_settings(parse_sweep(record.sweep_text, record.sweep_file), settings)
    points = record.points
    if top:
        winners = [
            group.params for group in rank(trials_of(launch, settings.reduce), launch.sweep) if group.complete
        ][:top]
        if not winners:
            raise Refusal(
                f"{launch.id} has no finished trial with a metric, so --top has nothing to repeat.",
                "`wbsweep results --minimize NAME --best` ranks by another one.",
            )
        points = tuple(params for winner in winners for params in with_seeds(sweep, winner))
    patch = b"" if other_code else _stored_patch(launch)
    return Request(Inputs(sweep, settings), dry_run, original=record, image=image, patch=patch, points=points)


def pin_again(launch: Launch) -> Pin:
    git = replace(launch.settings.git, commit=launch.record.code.commit, require_pushed=False)
    return pin(
        launch.root, replace(launch.settings, git=git, link=()), own_files=(), patch=_stored_patch(launch)
    )


def _stored_patch(launch: Launch) -> bytes:
    dirty = launch.record.code.dirty_files
    path = launch.folder.runs_dir / launch.folder.paths.patch
    if dirty and not path.exists():
        raise Refusal(
            f"{launch.id} ran uncommitted changes to {', '.join(dirty[:5])}, and their patch is not here.",
            f"Copy it to {path} from the machine that made the launch.",
        )
    return path.read_bytes() if dirty else b""
