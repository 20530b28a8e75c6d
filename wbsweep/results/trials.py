"""From a launch's ledger to the trials that users see."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from wbsweep.agent.ledger import Ledger, Reading, TrialLog
from wbsweep.store.trial import Trial, reduced

_NO_READING = Reading()
_ERROR_LINE = re.compile(r"(?i)error|exception|fatal|not found|no such|denied")
_PARTICULARS = re.compile(r"\S*\d\S*")  # numbers, ids and the paths that hold them


@dataclass(frozen=True)
class Failure:
    cause: str
    lines: list[str]  # from the log of the first trial
    trials: list[Trial]


def trials_in(ledger: Ledger, metric: str | None, reduce: str) -> list[Trial]:
    """Trials that the controller called off before they began are left out."""
    wanted = (log for log in ledger.trials.values() if log.attempts or not ledger.closed)
    return [trial_of(ledger, log, metric, reduce) for log in wanted if log.params is not None]


def trial_of(ledger: Ledger, log: TrialLog, metric: str | None, reduce: str) -> Trial:
    last = log.last
    if last is None:
        return Trial(log.id, log.params or {}, "pending")
    attempts = sorted(log.attempts.values(), key=lambda attempt: -attempt.number)
    readings = (each.reading for each in attempts if each.reading and each.number > log.afresh_after)
    reading = next(readings, _NO_READING)
    agent = ledger.agents.get(last.agent)
    return Trial(
        id=log.id,
        params=log.params or {},
        state=ledger.state(log),
        attempts=last.number,
        reason=ledger.reason(last),
        detail=last.detail if last.reason or not agent else agent.gone_detail,
        metric=reduced(reading.metrics, reading.best, metric, reduce),
        metrics=reading.metrics,
        best=reading.best,
        steps=reading.steps,
        job=agent.job if agent else None,
        started=last.started,
        ended=last.ended,
        seconds=sum(max(each.ended - each.started, 0) for each in attempts if each.ended and each.started),
        origin=log.origin if last.number == 1 else None,
    )


def failures_by_cause(trials: Iterable[Trial]) -> list[Failure]:
    """The commonest first."""
    failures: dict[tuple[str, str], Failure] = {}
    for trial in trials:
        if trial.state == "failed":
            headline, *lines = trial.detail.splitlines() or [trial.reason or "failed"]
            error = next((line for line in reversed(lines) if _ERROR_LINE.search(line)), "")
            key = (headline, _PARTICULARS.sub("", error))
            failures.setdefault(key, Failure(headline, lines, [])).trials.append(trial)
    return sorted(failures.values(), key=lambda failure: -len(failure.trials))
