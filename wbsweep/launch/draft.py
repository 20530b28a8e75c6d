"""A launch's record and manifest, with all that was left open filled in, before anything is written."""

import getpass
import itertools
import os
import platform
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import wbsweep
from wbsweep.agent.points import Params
from wbsweep.config.defaults_file import settings_to_data
from wbsweep.config.settings import Settings
from wbsweep.config.space import trial_count
from wbsweep.controllers.wandb.sweeps import default_project, destination
from wbsweep.history.folder import History, new_launch_id
from wbsweep.history.record import Record
from wbsweep.launch.check import Inputs
from wbsweep.launch.controller_choice import Choice
from wbsweep.launch.handle import Launch
from wbsweep.launch.reuse import reuse_key
from wbsweep.snapshot.pin import Pin, pin
from wbsweep.store.manifest import Manifest


@dataclass(frozen=True)
class Request:
    inputs: Inputs
    dry_run: bool = False
    reuse: bool = False
    reuse_from: Sequence[str] = ()
    # For `relaunch`:
    original: Record | None = None
    image: str | None = None  # as the original pinned it
    patch: bytes | None = None
    points: tuple[Params, ...] = ()


def pin_for(root: Path, request: Request) -> Pin:
    pinned = pin(root, request.inputs.settings, own_files=request.inputs.files, patch=request.patch)
    code, old = pinned.code, request.original.code if request.original else None
    if old and (old.commit, old.dirty_files) == (code.commit, code.dirty_files):
        # A relaunch is given no files of its own, so it could not leave the same ones out of the fingerprint.
        return replace(pinned, code=replace(code, fingerprint=old.fingerprint))
    return pinned


def draft(
    request: Request, root: Path, history: History, pinned: Pin, choice: Choice, seed_giver: Record | None
) -> Launch:
    sweep = request.inputs.sweep
    settings = _resolve(request, pinned, choice, seed_giver)
    record = Record(
        id=new_launch_id(sweep.name),
        name=sweep.name,
        time=datetime.now().astimezone(),
        user=_user(),
        target=settings.target or "local",
        controller=choice.controller,
        trials=len(request.points) or trial_count(sweep),
        code=pinned.code,
        image=request.image,
        wandb_server=choice.account.server if choice.account else None,
        relaunch_of=request.original.id if request.original else None,
        seed_drawn=request.inputs.settings.seed is None,
        versions={"wbsweep": wbsweep.__version__, "python": platform.python_version()},
        sweep_file=_within(root, sweep.path) if request.inputs.files else sweep.path,
        sweep_text=sweep.text,
        points=request.points,
        settings=settings_to_data(settings),
    )
    launch = Launch(root, history, record)
    launch.sweep = replace(
        sweep,
        **{key: getattr(settings, key) or getattr(sweep, key) for key in ("program", "entity", "project")},
    )
    launch.manifest = Manifest(
        sweep_file=record.sweep_file,
        sweep_text=record.sweep_text,
        settings=record.settings,
        command=tuple(_into_snapshot(word, root, pinned, settings) for word in sweep.command),
        links=pinned.links,
        checkout=str(root),
    )
    launch.record = replace(record, image=launch.target().pinned_image())
    launch.record = replace(launch.record, reuse_key=reuse_key(launch))
    return launch


def _resolve(request: Request, pinned: Pin, choice: Choice, seed_giver: Record | None) -> Settings:
    """The settings with all that was left open filled in, so that the record alone can run them again."""
    sweep, settings = request.inputs.sweep, request.inputs.settings
    words = itertools.pairwise(["", *sweep.command])
    is_a_path = any(word in ("${program}", "./${program}") and before != "-m" for before, word in words)
    program = sweep.program if is_a_path else None
    in_snapshot = pinned.program(program or ".", settings.workdir)
    if program and in_snapshot != program:
        settings = replace(settings, program=in_snapshot)
    if settings.seed is None:
        settings = replace(
            settings, seed=seed_giver.settings["seed"] if seed_giver else secrets.randbelow(10**9)
        )
    if choice.account and not request.dry_run:
        entity, project = destination(choice.account, sweep.entity, sweep.project)
        settings = replace(settings, entity=entity, project=project)
    elif not sweep.project:
        settings = replace(settings, project=default_project())
    return replace(settings, agent="stock") if choice.stock_agent else settings


def _into_snapshot(word: str, root: Path, pinned: Pin, settings: Settings) -> str:
    if word.startswith(f"{root}/") and pinned.has(os.path.relpath(word, root)):
        return (
            os.path.relpath(word, root / settings.workdir)
            if os.path.isdir(word)
            else pinned.program(word, settings.workdir)
        )
    return word


def _within(root: Path, path: str) -> str:
    full = Path(path).resolve()
    return str(full.relative_to(root)) if full.is_relative_to(root) else str(full)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's uid may have no name
        return str(os.getuid())
