"""Everything that a launch decides or refuses before its first side effect."""

import contextlib
import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wbsweep.agent.journal import Event
from wbsweep.agent.points import Params
from wbsweep.config.defaults_file import find_file
from wbsweep.config.space import MAX_TRIALS, points, trial_count
from wbsweep.config.sweep import Sweep
from wbsweep.config.sweep_file import is_launchable
from wbsweep.controllers.local.plan import first_orders
from wbsweep.errors import Refusal, WbsweepError
from wbsweep.history.record import Record
from wbsweep.launch.advice import advice_before
from wbsweep.launch.check import Inputs, commands
from wbsweep.launch.compare import compare, side_of
from wbsweep.launch.controller_choice import Choice, choose
from wbsweep.launch.diff import Diff
from wbsweep.launch.draft import Request, draft, pin_for
from wbsweep.launch.handle import Launch
from wbsweep.launch.jobs import JobPlan, jobs_for, plan_jobs
from wbsweep.launch.locate import history_at
from wbsweep.launch.reuse import finished_trials, reusable
from wbsweep.launch.variables import jupyter_token_file
from wbsweep.snapshot.pin import Pin
from wbsweep.snapshot.repository import find_repository
from wbsweep.store.files import nearest_existing
from wbsweep.store.trial import Trial

_COMMANDS_SHOWN = 3


@dataclass(frozen=True)
class Prepared:
    launch: Launch  # not yet recorded
    pin: Pin
    choice: Choice
    jobs: JobPlan
    plan: list[Event]
    reused: dict[str, Trial]
    commands: list[list[str]]
    diff: Diff | None  # None for the first launch of its name
    notes: list[str]
    inputs: Inputs


def prepare_campaign(
    campaign: Sequence[Inputs], dry_run: bool, reuse: bool, reuse_from: Sequence[str]
) -> list[Prepared]:
    files = tuple(file for inputs in campaign for file in inputs.files)
    return [prepare(Request(replace(inputs, files=files), dry_run, reuse, reuse_from)) for inputs in campaign]


def prepare(request: Request) -> Prepared:
    sweep, settings = request.inputs.sweep, request.inputs.settings
    _refuse_unlaunchable(sweep, request.points)
    root = find_repository(Path.cwd())
    history = history_at(root, settings.history_dir)
    pinned = pin_for(root, request)
    own_points = "--reuse" if request.reuse or request.reuse_from else "--top" if request.points else None
    choice = choose(settings, sweep, own_points)
    sources = [history.read(history.find(name)) for name in request.reuse_from]
    last = history.latest(sweep.name)
    # A search that is to reuse trials must draw the same points again.
    seed_giver = next(iter(sources), last if request.reuse else None)
    launch = draft(request, root, history, pinned, choice, seed_giver)

    if not request.dry_run:
        _refuse_unwritable({"history_dir": history.folder, "runs_dir": launch.folder.runs_dir})
    plan = (
        []
        if choice.controller == "wandb"
        else list(first_orders(launch.sweep, _seed(launch), request.points))
    )
    if request.reuse:
        sources += (
            record for record in history.records(history.ids()) if record.reuse_key == launch.record.reuse_key
        )
    reused = _reusable(launch, sources, plan)
    to_run = launch.record.trials and max(launch.record.trials - len(reused), 0)
    count = jobs_for(launch.target(), to_run)
    jobs = plan_jobs(launch, count, choice.account, pinned.credentials, dry_run=request.dry_run or not count)

    notes = [*sweep.warnings, *pinned.notes, *jobs.placement.notes, *_notes(launch, jobs, to_run)]
    if last and (request.reuse or not own_points) and not reused:
        notes += _reuse_hint(launch, last, plan, request.reuse)
    if request.original is None and request.inputs.defaults is None and (unused := _unused_defaults()):
        notes.append(f"No defaults file was given. {unused} is used only with -d train.yaml.")
    notes += history.skipped.values()
    return Prepared(
        launch,
        pinned,
        choice,
        jobs,
        plan,
        reused,
        _first_commands(launch, jobs, plan, reused),
        _diff(launch, request.original or last),
        notes,
        request.inputs,
    )


def _refuse_unlaunchable(sweep: Sweep, only: Sequence[Params]) -> None:
    if not is_launchable(sweep):
        raise Refusal(f"{sweep.path} names no program.", "Add `program:` to it, or pass --program.")
    if not only and (trials := trial_count(sweep) or 0) > MAX_TRIALS:
        raise Refusal(
            f"{sweep.path} has {trials:,} trials, and a launch may have {MAX_TRIALS:,}.",
            "Sweep fewer values, or pass --count N.",
        )


def _refuse_unwritable(folders: dict[str, Path]) -> None:
    for setting, folder in folders.items():
        if not os.access(existing := nearest_existing(folder), os.W_OK):
            raise Refusal(f"{existing} cannot be written to.", f"Name another folder in `{setting}`.")


def _seed(launch: Launch) -> int:
    return launch.settings.seed or 0


def _reusable(launch: Launch, sources: Sequence[Record], plan: list[Event]) -> dict[str, Trial]:
    launches = (Launch(launch.root, launch.history, record) for record in sources)
    return reusable(finished_trials(launches, launch.sweep), plan, launch.sweep)


def _reuse_hint(launch: Launch, last: Record, plan: list[Event], was_asked: bool) -> list[str]:
    is_alike = last.reuse_key == launch.record.reuse_key
    done = 0
    with contextlib.suppress(WbsweepError):  # a hint is not worth a refusal
        if was_asked or (is_alike and launch.sweep.method == "grid"):
            done = len(_reusable(launch, [last], plan))
    found = f"{last.id} has finished {done:,} of these trials"
    if done and is_alike:
        return [f"{found} on the same code. --reuse skips them."]
    if done:
        return [
            f"None is reused. {found}, with other code or settings: --reuse-from {last.id[:8]} keeps them."
        ]
    return ["Nothing is reused: no launch has finished any of these trials."] if was_asked else []


def _notes(launch: Launch, jobs: JobPlan, to_run: int | None) -> list[str]:
    settings = launch.settings
    notes = list(advice_before(launch.sweep, settings, to_run))
    if settings.trials_per_job and (room := settings.trials_per_job * jobs.needs.jobs) < (to_run or 0):
        notes.append(f"These jobs run only {room:,} of the trials; `wbsweep resume` runs further ones.")
    if settings.services.jupyter:
        notes.append(f"Jupyter's token is JUPYTER_TOKEN if that is set, else in {jupyter_token_file()}.")
    return notes


def _unused_defaults() -> Path | None:
    with contextlib.suppress(Refusal):
        return path if (path := find_file("train.yaml")).is_file() else None
    return None


def _first_commands(
    launch: Launch, jobs: JobPlan, plan: list[Event], reused: dict[str, Trial]
) -> list[list[str]]:
    planned = (event["params"] for event in plan if "params" in event and event["trial"] not in reused)
    first = itertools.islice(planned if plan else points(launch.sweep, _seed(launch)), _COMMANDS_SHOWN)
    return commands(launch.manifest.command, launch.sweep.program or "", first)


def _diff(launch: Launch, last: Record | None) -> Diff | None:
    return compare(launch.root, side_of(last), side_of(launch.record)) if last else None
