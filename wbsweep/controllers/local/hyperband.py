"""Early stopping, with the rungs and the rule of W&B's hyperband."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence

from wbsweep.agent.journal import Event
from wbsweep.agent.ledger import Ledger
from wbsweep.config.sweep import Sweep
from wbsweep.controllers.local.outcomes import as_loss
from wbsweep.store.trial import Trial

MAX_RUNGS = 100  # as in W&B
MAX_STEPS = 10**9


def rungs(sweep: Sweep) -> list[int]:
    """The counts of logged values at which trials are compared."""
    hyperband = sweep.early_terminate
    if hyperband is None:
        return []
    # Repeated division and multiplication, as in W&B: powers would round some rungs differently.
    found: set[float] = set()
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


def halt_orders(sweep: Sweep, ledger: Ledger) -> Iterator[Event]:
    """Prune each running trial that is not among the best 1/eta of all that reached its latest rung."""
    hyperband, metric = sweep.early_terminate, sweep.metric
    if not hyperband or not metric:
        return
    at_rung: dict[int, list[float]] = defaultdict(list)
    running = []
    for trial in ledger.trials.values():
        # An attempt that has only just started has no reading yet, but the one before it has.
        read = [number for number, attempt in trial.attempts.items() if attempt.reading]
        reading = trial.attempts[max(read)].reading if read else None
        if reading and reading.rungs:
            for rung, value in enumerate(reading.rungs):
                at_rung[rung].append(as_loss(metric, value))
            if (last := trial.last) and not last.halt and ledger.state(trial) == "running":
                running.append((trial.id, last.number, reading))
    limits = {rung: sorted(seen)[int(1 / hyperband.eta * len(seen))] for rung, seen in at_rung.items()}
    for id, attempt, reading in running:
        loss = as_loss(metric, reading.rungs[-1] if hyperband.strict else reading.best)
        if loss > limits[len(reading.rungs) - 1]:
            yield {"event": "halt", "trial": id, "attempt": attempt, "reason": "pruned"}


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
