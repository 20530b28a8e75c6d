"""Telling a broken script or machine from a bad corner of the search."""

from __future__ import annotations

from typing import Sequence

from .ledger import OUT_OF_MEMORY, Reason, TrialLog
from .points import flatten

_CANDIDATES = 500


class Breaker:
    def __init__(self, limit: int, swept: Sequence[str]) -> None:
        self._limit = limit
        self._swept = set(swept)
        self._streak: dict[str, set[tuple[str, str]]] = {}  # trials that failed in a row -> their values
        self._only_memory = True
        self._any_success = False

    @property
    def suspicious(self) -> bool:
        return bool(self._limit and self._streak)

    @property
    def tripped(self) -> bool:
        if not self._limit or len(self._streak) < self._limit:
            return False
        is_corner = self._any_success or set.intersection(*self._streak.values())
        return not (self._only_memory and is_corner)

    def succeeded(self) -> None:
        self._streak.clear()
        self._only_memory = self._any_success = True

    def failed(self, trial: TrialLog, reason: Reason) -> None:
        self._streak[trial.id] = self._values(trial)
        self._only_memory &= reason in OUT_OF_MEMORY

    def least_like_failures(self, trials: Sequence[TrialLog]) -> int:
        """The index of the trial that says most about whether anything works here."""
        failed = list(self._streak.values())[-self._limit :]
        candidates = range(0, len(trials), len(trials) // _CANDIDATES + 1)
        return min(candidates, key=lambda i: sum(len(self._values(trials[i]) & each) for each in failed))

    def _values(self, trial: TrialLog) -> set[tuple[str, str]]:
        return {(name, repr(value)) for name, value in flatten(trial.params or {}) if name in self._swept}
