"""Trials that earlier launches have finished, and that this one need not run again."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace

from wbsweep.agent.journal import Event
from wbsweep.agent.macros import envvar_names
from wbsweep.agent.points import Params, flatten, point_id
from wbsweep.config.distributions import quantile
from wbsweep.config.space import is_excluded
from wbsweep.config.sweep import Parameter, Sweep
from wbsweep.launch.handle import Launch
from wbsweep.launch.trials import trials_of
from wbsweep.launch.variables import secret_names
from wbsweep.store.trial import Trial


def reuse_key(launch: Launch) -> str:
    """Equal for launches that run a point in the same way."""
    settings, record = launch.settings, launch.record
    setup = (*settings.setup, *getattr(getattr(settings, record.target, None), "setup", ()))
    named = envvar_names([*launch.manifest.command, *settings.env.values()])
    variables = {name: os.environ.get(name, "") for name in named}
    secret = secret_names(settings, variables)
    what_runs = [
        {name: value for name, value in variables.items() if name not in secret},
        *(record.code.fingerprint, record.image, settings.python, settings.job_template, setup, settings.env),
        *(launch.manifest.command, launch.sweep.program, settings.workdir, launch.manifest.links),
    ]
    return hashlib.sha256(json.dumps(what_runs, sort_keys=True).encode()).hexdigest()[:16]


def finished_trials(sources: Iterable[Launch], sweep: Sweep) -> dict[str, Trial]:
    """By the id that each would have in a plan. The first source that has a point gives it."""
    finished: dict[str, Trial] = {}
    for source in sources:
        same_metric = source.sweep.metric == sweep.metric
        draws: dict[str, int] = {}
        for trial in trials_of(source):
            if trial.state == "done":
                point = point_id(trial.params)
                draws[point] = draws.get(point, -1) + 1
                kept = trial if same_metric else replace(trial, best=None, steps=0)
                finished.setdefault(
                    point_id(trial.params, draws[point]), replace(kept, origin=trial.origin or source.id)
                )
    return finished


def reusable(finished: dict[str, Trial], plan: list[Event], sweep: Sweep) -> dict[str, Trial]:
    """Those in the plan; or, for a search that is planned as it goes, those within its space."""
    if plan:
        return {event["trial"]: finished[event["trial"]] for event in plan if event.get("trial") in finished}
    return {id: trial for id, trial in finished.items() if _lies_within(trial.params, sweep)}


def reuse_events(reused: dict[str, Trial]) -> Iterator[Event]:
    for id, trial in reused.items():
        reading = {"metrics": trial.metrics, "best": trial.best, "steps": trial.steps}
        yield {
            "event": "reuse",
            "trial": id,
            "params": trial.params,
            "origin": trial.origin,
            "reading": reading,
        }


def _lies_within(params: Params, sweep: Sweep) -> bool:
    names = {parameter.path[0] for parameter in sweep.parameters}.union(*sweep.variants.values())
    return (
        set(params) - {sweep.seed_parameter} == names - {sweep.seed_parameter}
        and (not sweep.seed_parameter or dict(flatten(params)).get(sweep.seed_parameter) in sweep.seeds)
        and not is_excluded(sweep, params)
        and all(_can_take(parameter, params) for parameter in sweep.parameters)
    )


def _can_take(parameter: Parameter, params: Params) -> bool:
    value: object = params
    for key in parameter.path:
        value = value.get(key) if isinstance(value, dict) else None
    if parameter.values:
        return value in parameter.values
    low, high = sorted(quantile(parameter, share) for share in (1e-12, 1 - 1e-12))
    return isinstance(value, int | float) and bool(low <= value <= high)
