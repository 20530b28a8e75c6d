"""What the trials so far say about each point, as losses: lower is better, whatever the goal."""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass

from wbsweep.agent.ledger import Ledger, TrialLog
from wbsweep.agent.points import Params, flatten, point_id
from wbsweep.config.sweep import Metric, Sweep
from wbsweep.store.trial import reduced


@dataclass(frozen=True)
class Outcome:
    params: Params  # of one of its trials
    loss: float | None  # the mean over its seeds; None while some are to come, infinite if all failed
    trials: int = 1
    is_complete: bool = True  # every seed finished with a value, so it can win


def as_loss(metric: Metric, value: float | None) -> float:
    if value is None or not math.isfinite(value):
        return math.inf
    return -value if metric.goal == "maximize" else value


def point_key(sweep: Sweep, params: Params) -> str:
    """The same for every seed of a point."""
    return point_id({name: value for name, value in flatten(params) if name != sweep.seed_parameter})


class Outcomes:
    def __init__(self, sweep: Sweep, reduce: str) -> None:
        assert sweep.metric
        self._sweep, self._metric, self._reduce = sweep, sweep.metric or Metric(""), reduce
        self._keys: dict[str, str] = {}

    def read(self, ledger: Ledger) -> dict[str, Outcome]:
        """By `point_key`, in the order of the plan."""
        states = {trial.id: ledger.state(trial) for trial in ledger.trials.values()}
        ended = {id: self._loss(ledger.trials[id]) for id, state in states.items() if state == "done"}
        finished = {id for id, loss in ended.items() if loss < math.inf}
        # A pruned trial's last value is from an early step. It must not pass for a good result.
        middling = statistics.median([ended[id] for id in finished] or [-math.inf])
        for id, state in states.items():
            if state == "pruned":
                ended[id] = max(self._loss(ledger.trials[id]), middling)
            elif state == "failed":
                ended[id] = math.inf

        outcomes = {}
        for key, trials in self._by_point(ledger).items():
            loss = None
            if all(trial.id in ended for trial in trials):
                losses = [ended[trial.id] for trial in trials if ended[trial.id] < math.inf] or [math.inf]
                loss = sum(each / len(losses) for each in losses)
            is_complete = len(trials) >= len(self._sweep.seeds) and all(t.id in finished for t in trials)
            outcomes[key] = Outcome(trials[0].params or {}, loss, len(trials), is_complete)
        return outcomes

    def _by_point(self, ledger: Ledger) -> dict[str, list[TrialLog]]:
        points = defaultdict(list)
        for trial in ledger.trials.values():
            if trial.params is not None:
                if trial.id not in self._keys:
                    self._keys[trial.id] = point_key(self._sweep, trial.params)
                points[self._keys[trial.id]].append(trial)
        return points

    def _loss(self, trial: TrialLog) -> float:
        reading = trial.last and trial.last.reading
        if not reading:
            return math.inf
        return as_loss(self._metric, reduced(reading.metrics, reading.best, self._metric.name, self._reduce))
