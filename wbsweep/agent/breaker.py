"""Telling a broken script or machine from a bad corner of the search."""

from __future__ import annotations

from typing import Sequence

from .ledger import OUT_OF_MEMORY, Ledger, Reason, TrialLog
from .points import flatten

_CANDIDATES = 500
_PATIENCE_WITH_MEMORY = 4  # so many times the limit


class Breaker:
    def __init__(self, ledger: Ledger, limit: int, swept: Sequence[str]) -> None:
        self._ledger = ledger
        self._limit = limit
        self._swept = set(swept)
        self._streak: dict[str, dict[str, str]] = {}  # trials that failed in a row -> their values
        self._not_of_memory = 0

    @property
    def suspicious(self) -> bool:
        return bool(self._limit and self._streak)

    @property
    def length(self) -> int:
        return len(self._streak)

    @property
    def tripped(self) -> bool:
        if not self._limit:
            return False
        is_long = self.length % (self._limit * _PATIENCE_WITH_MEMORY) == 0
        return self._not_of_memory >= self._limit or (self.suspicious and is_long and not self._is_corner())

    def succeeded(self) -> None:
        self._streak.clear()
        self._not_of_memory = 0

    def failed(self, trial: TrialLog, reason: Reason) -> None:
        self._not_of_memory += reason not in OUT_OF_MEMORY and trial.id not in self._streak
        self._streak[trial.id] = self._values(trial)

    def least_like_failures(self, trials: Sequence[TrialLog]) -> int:
        """The index of the trial that says most about whether anything works here.

        Among equals it is the last and the first by turns, as a corner lies at one end of an ordered list.
        """
        failed = [values.items() for values in list(self._streak.values())[-self._limit :]]
        order = range(len(trials))[:: -1 if self.length % 2 else 1]
        candidates = order[:: len(trials) // _CANDIDATES + 1]
        return min(
            candidates, key=lambda i: sum(len(self._values(trials[i]).items() & each) for each in failed)
        )

    def _is_corner(self) -> bool:
        """Whether one parameter explains the failures: they keep to a few values of it that never worked."""
        ledger = self._ledger
        done = [self._values(trial) for trial in ledger.trials.values() if ledger.state(trial) == "done"]
        for name in self._swept:
            failing = {values.get(name) for values in self._streak.values()}
            working = {values.get(name) for values in done}
            are_few = len(failing) == 1 or (working and 2 * len(failing) <= self.length)
            if are_few and not failing & working:
                return True
        return False

    def _values(self, trial: TrialLog) -> dict[str, str]:
        params = trial.params or {}
        return {
            name: repr(value) for name, value in (*params.items(), *flatten(params)) if name in self._swept
        }
