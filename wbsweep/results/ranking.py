"""Trials in order of merit. With seeds, the trials of one point are ranked together, by their mean."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from wbsweep.agent.points import Params, flatten, point_id
from wbsweep.config.sweep import Sweep
from wbsweep.store.trial import Trial


@dataclass(frozen=True, slots=True)
class Group:
    params: Params  # without the seed
    trials: list[Trial]
    mean: float | None  # of the trials that are done and have the metric, as are `std` and `n`
    std: float | None  # the sample's, so None for a single value
    n: int
    complete: bool  # only a complete group has a rank


def rank(trials: Iterable[Trial], sweep: Sweep) -> list[Group]:
    """The best first. Incomplete groups come last."""
    return sorted(over_seeds(trials, sweep), key=lambda group: merit(group, sweep))


def best(trials: Iterable[Trial], sweep: Sweep) -> Group | None:
    complete = (group for group in over_seeds(trials, sweep) if group.complete)
    return min(complete, key=lambda group: merit(group, sweep), default=None)


def over_seeds(trials: Iterable[Trial], sweep: Sweep) -> list[Group]:
    if sweep.seed_parameter is None:
        return [group_of(trial.params, [trial], score(trial) is not None) for trial in trials]
    points: dict[str, tuple[Params, list[Trial]]] = {}
    for trial in trials:
        params = _without(trial.params, sweep.seed_parameter)
        points.setdefault(point_id(params), (params, []))[1].append(trial)
    return [group_of(params, members, seeds_finished(members, sweep)) for params, members in points.values()]


def group_of(params: Params, trials: list[Trial], complete: bool) -> Group:
    values = [value for trial in trials if (value := score(trial)) is not None]
    mean, std = _mean_and_std(values)
    return Group(params, trials, mean, std, len(values), complete and mean is not None)


def score(trial: Trial) -> float | None:
    """The value that a trial competes with."""
    finished = trial.state == "done" and trial.metric is not None and math.isfinite(trial.metric)
    return trial.metric if finished else None


def _mean_and_std(values: Sequence[float]) -> tuple[float | None, float | None]:
    if len(values) < 2:
        return (values[0] if values else None), None
    # Written so that the huge losses of a run that diverged do not overflow.
    mean = math.fsum(value / len(values) for value in values)
    return mean, math.hypot(*(value - mean for value in values)) / math.sqrt(len(values) - 1)


def merit(group: Group, sweep: Sweep) -> tuple[bool, bool, float]:
    """Sorts the best first."""
    sign = -1 if sweep.metric and sweep.metric.goal == "maximize" else 1
    return not group.complete, group.mean is None, sign * (group.mean or 0)


def seeds_finished(trials: list[Trial], sweep: Sweep) -> bool:
    scored = (dict(flatten(trial.params)) for trial in trials if score(trial) is not None)
    return {values.get(sweep.seed_parameter or "") for values in scored}.issuperset(sweep.seeds)


def _without(params: Params, name: str) -> Params:
    """`name` may be a key, or the dotted path to one."""
    first, _, rest = name.partition(".")
    if name not in params and isinstance(params.get(first), dict):
        return {**params, first: _without(params[first], rest)}
    return {key: value for key, value in params.items() if key != name}
