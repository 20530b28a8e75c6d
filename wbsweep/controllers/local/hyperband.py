"""Early stopping, with the rungs and the rule of W&B's hyperband."""

import statistics
from collections.abc import Sequence

from wbsweep.config.sweep import Sweep
from wbsweep.store.trial import Trial

MAX_RUNGS = 100  # as in W&B
MAX_STEPS = 10**9


def rungs(sweep: Sweep) -> list[int]:
    """The counts of logged values at which trials are compared."""
    hyperband = sweep.early_terminate
    if hyperband is None:
        return []
    # Repeated division and multiplication, as in W&B: powers would round some rungs differently.
    found = set()
    if hyperband.max_iter and hyperband.s:
        rung = float(hyperband.max_iter)
        while len(found) < hyperband.s and (rung := rung / hyperband.eta) >= 1:
            found.add(rung)
    else:
        rung = float(hyperband.min_iter or 1)
        while len(found) < MAX_RUNGS and rung < (hyperband.max_iter or MAX_STEPS):
            found.add(rung)
            rung *= hyperband.eta
    return sorted({int(rung) for rung in found})


def compute_saved(trials: Sequence[Trial]) -> tuple[float, float] | None:
    """The seconds that early stopping saved, and their share of what the launch would have taken.

    It is an estimate: each pruned trial is taken to have needed the median time of the finished ones.
    """
    ran_here = [trial for trial in trials if trial.origin is None]
    finished = [trial.seconds for trial in ran_here if trial.state == "done"]
    pruned = [trial.seconds for trial in ran_here if trial.state == "pruned"]
    if not finished or not pruned:
        return None
    full = statistics.median(finished)
    saved = sum(max(full - seconds, 0.0) for seconds in pruned)
    return saved, saved / (saved + sum(trial.seconds for trial in ran_here)) if saved else 0.0
