"""Checking that a launch could run, and saying how to mend what could not."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from wbsweep.config.settings import Settings
from wbsweep.controllers.wandb.sweeps import diagnose
from wbsweep.errors import Refusal, WbsweepError
from wbsweep.snapshot.pin import pin
from wbsweep.snapshot.repository import find_repository
from wbsweep.store.files import nearest_existing
from wbsweep.targets import open_target
from wbsweep.targets.base import Finding

_LITTLE_SPACE = 1 << 30


def examine(settings: Settings, own_files: list[Path]) -> Iterator[Finding]:
    root = Path.cwd()
    try:
        root = find_repository(root)
        code = pin(root, settings, own_files=own_files).code
        yield Finding("git", True, f"commit {code.commit[:10]} can be launched")
    except Refusal as refusal:
        yield Finding("git", False, refusal.cause, refusal.mend)
    yield Finding("W&B", *diagnose("none" if settings.offline else settings.wandb_key))
    if unset := [name for name in settings.secrets if name not in os.environ]:
        yield Finding("secrets", False, f"not set: {', '.join(unset)}", "Export them before you launch.")
    target = open_target(settings, root, "doctor")
    yield _disk(target.runs_dir)
    try:
        yield from target.diagnose()
    except WbsweepError as error:
        yield Finding(settings.target or "local", False, error.cause, error.mend)


def _disk(runs_dir: Path) -> Finding:
    existing = nearest_existing(runs_dir)
    mend = "Free space with `wbsweep clean ID`, or move the launch folders with `runs_dir`."
    if not os.access(existing, os.W_OK):
        return Finding(
            "disk", False, f"{existing} cannot be written to", "Name another folder in `runs_dir`."
        )
    free = shutil.disk_usage(existing).free
    return Finding("disk", free >= _LITTLE_SPACE, f"{free / 1e9:,.1f} GB free for {runs_dir}", mend)
