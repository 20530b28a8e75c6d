"""Whether an agent goes on, and how its slots wait for work and for each other."""

from __future__ import annotations

import threading
from dataclasses import dataclass

from .ledger import Reason


@dataclass(frozen=True)
class Interruption:
    reason: Reason
    signal: int
    grace_s: float


class Control:
    def __init__(self, slots: int, smoke_test: bool) -> None:
        self._changed = threading.Condition()
        self._expecting = set(range(slots))  # the slots that have work or may yet get some
        self.testing = smoke_test  # then only the first slot works
        self.leaving = threading.Event()  # no further trial starts
        self.interrupted = threading.Event()
        self.interruption: Interruption | None = None
        self.trouble = ""

    def leave(self, trouble: str = "") -> None:
        with self._changed:
            self.trouble = self.trouble or trouble
            self.leaving.set()
            self._changed.notify_all()

    def interrupt(self, interruption: Interruption) -> None:
        self.interruption = interruption
        self.leave()
        self.interrupted.set()

    def end_test(self) -> None:
        with self._changed:
            self.testing = False
            self._changed.notify_all()

    def expect_work(self, slot: int, expecting: bool) -> None:
        """A slot with nothing to do stays while others work, in case a trial is to run again."""
        with self._changed:
            (self._expecting.add if expecting else self._expecting.discard)(slot)
            if not self._expecting:
                self.leave()

    def pause(self, seconds: float) -> None:
        with self._changed:
            if not self.leaving.is_set():
                self._changed.wait(seconds)
