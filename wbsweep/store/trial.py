"""A trial as users see it: in `status`, in results, and beside a history record."""

import math
from dataclasses import dataclass, field

from wbsweep.agent.ledger import State
from wbsweep.agent.points import Params


@dataclass(frozen=True, slots=True)
class Trial:
    id: str
    params: Params
    state: State
    attempts: int = 0
    reason: str | None = None  # why the last attempt ended
    detail: str = ""
    metric: float | None = None  # the sweep's metric, reduced as the launch says; never NaN or infinite
    metrics: dict[str, float] = field(default_factory=dict)  # the last value of each
    best: float | None = None  # the best logged value of the sweep's metric
    steps: int = 0  # how often it was logged
    job: str | None = None
    started: float | None = None
    ended: float | None = None
    seconds: float = 0.0  # over all attempts
    origin: str | None = None  # the launch that a reused trial ran in


def reduced(metrics: dict[str, float], best: float | None, metric: str | None, reduce: str) -> float | None:
    """The value that a trial goes by."""
    value = best if reduce == "best" and best is not None else metrics.get(metric or "")
    return value if value is not None and math.isfinite(value) else None
