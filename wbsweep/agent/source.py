"""Where a slot gets its trials. This source is the local controller's plan."""

from __future__ import annotations

import time

from .board import Board, Claim
from .ledger import Reason
from .metrics import MetricReader
from .spec import GiveUp

_STARVED_S = 90  # the controller beats every 10 s, and NFS may hide that for a minute


class PlanSource:
    longest_pause_s = 1.0

    def __init__(self, board: Board) -> None:
        self.board = board
        self._beats = -1
        self._last_sign = 0.0

    @property
    def exhausted(self) -> bool:
        return self.board.expects_no_more

    def take(self) -> Claim | None:
        claim = self.board.take()
        if claim or self._beats != self.board.ledger.controller_beats:
            self._beats, self._last_sign = self.board.ledger.controller_beats, time.monotonic()
        elif not self.exhausted and time.monotonic() - self._last_sign > _STARVED_S:
            raise GiveUp(f"The controller has been silent for {_STARVED_S} s. `wbsweep resume` restarts it.")
        return claim

    def halt_order(self, claim: Claim) -> Reason | None:
        """Asked about once a second while the attempt runs."""
        return claim.trial.attempts[claim.attempt].halt

    def excuse(self, claim: Claim) -> Reason | None:
        """Asked when an attempt has failed: an order that it may have obeyed before we heard of it."""
        return None

    def finished(self, reason: Reason, metrics: MetricReader) -> None:
        """Told after each attempt has been recorded."""
