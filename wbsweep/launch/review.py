"""Keeping a launch's results beside its record."""

from collections.abc import Sequence

from wbsweep.history.folder import History
from wbsweep.history.results_file import Best
from wbsweep.launch.handle import Launch
from wbsweep.results.ranking import best
from wbsweep.store.trial import Trial


def keep_results(history: History, launch: Launch, trials: Sequence[Trial], outcome: str) -> None:
    history.write_results(launch.id, trials, outcome, best_of(launch, trials), len(launch.record.batches))


def best_of(launch: Launch, trials: Sequence[Trial]) -> Best | None:
    winner, metric = best(trials, launch.sweep), launch.sweep.metric
    if winner is None or winner.mean is None or metric is None:
        return None
    return Best(metric.name, float(winner.mean), launch.settings.reduce, winner.params)
