"""The part of the plan that is known without any result."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from wbsweep.agent.journal import Event
from wbsweep.agent.points import Params, point_id
from wbsweep.config.settings import Settings
from wbsweep.config.space import points, trial_count
from wbsweep.config.sweep import Sweep


def needs_process(sweep: Sweep, settings: Settings) -> str | None:
    """What the launch needs a controller process for, if anything."""
    if sweep.method == "bayes":
        return "bayes search"
    if sweep.early_terminate:
        return "early stopping"
    if trial_count(sweep) is None:
        return "an endless search"
    if sweep.metric and sweep.metric.target is not None:
        return "metric.target"
    if settings.time_budget is not None:
        return "time_budget"
    return None


def first_orders(sweep: Sweep, seed: int, only: Sequence[Params] = ()) -> Iterator[Event]:
    """The whole plan with its end marker, or nothing when the controller process will write it."""
    if only or (sweep.method != "bayes" and trial_count(sweep) is not None):
        yield from plan_events(only or points(sweep, seed))
        yield {"event": "seal"}


def plan_events(planned: Iterable[Params]) -> Iterator[Event]:
    draws: Counter[str] = Counter()
    for params in planned:
        point = point_id(params)
        repeat = draws[point]
        draws[point] += 1
        yield {"event": "plan", "trial": point_id(params, repeat) if repeat else point, "params": params}
