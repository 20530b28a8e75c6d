"""Trials from a sweep on the W&B server. To the server, each slot is one agent."""

from __future__ import annotations

import time
from collections import deque
from typing import Callable, Mapping

from .board import Board, Claim
from .ledger import Reason
from .metrics import MetricReader
from .source import PlanSource
from .spec import STAGGER_S, GiveUp, JobSpec
from .wandb_client import AgentClient, Command, SweepDeleted

_HEARTBEAT_S = 5


class WandbSource(PlanSource):
    longest_pause_s = _HEARTBEAT_S

    def __init__(
        self,
        board: Board,
        spec: JobSpec,
        environ: Mapping[str, str],
        wait: Callable[[float], bool],
        turn: int,
    ) -> None:
        assert spec.wandb_sweep
        super().__init__(board)
        self._spec = spec
        self._client = AgentClient(environ, spec.wandb_sweep, wait)
        self._wait = wait
        self._delay_s = turn * STAGGER_S
        self._offered: deque[Command] = deque()
        self._ended = False
        self._from_server = False
        self._next_heartbeat = 0.0

    @property
    def exhausted(self) -> bool:
        return self._ended or super().exhausted

    def take(self) -> Claim | None:
        claim = self.board.take()
        self._from_server = claim is None
        self._next_heartbeat = time.monotonic() + _HEARTBEAT_S
        if claim or self.exhausted or self._wait(self._delay_s):
            return claim
        self._delay_s = 0
        if not self._offered:
            self._heartbeat([], patient=True)
        while self._offered:
            offer = self._offered.popleft()
            if claim := self.board.take_run(offer.run_id, offer.params):
                return claim
        if self._spec.grid_size is not None and len(self.board.ledger.trials) >= self._spec.grid_size:
            self._ended = True
        return None

    def halt_order(self, claim: Claim) -> Reason | None:
        if time.monotonic() >= self._next_heartbeat and not self._ended:
            self._next_heartbeat = time.monotonic() + _HEARTBEAT_S
            if reason := self.excuse(claim):
                return reason
        return super().halt_order(claim)

    def excuse(self, claim: Claim) -> Reason | None:
        """The trial's own wandb client also asks whether to stop, and may hear of it first."""
        orders = self._heartbeat([claim.trial.id], patient=False)
        if "stop" in orders:
            return "pruned" if self._spec.rungs else "stopped"
        # A trial that `resume` runs again outlives its finished sweep.
        return "stopped" if "exit" in orders and self._from_server else None

    def finished(self, reason: Reason, metrics: MetricReader) -> None:
        metric = self._spec.metric
        if reason != "done" or not self._spec.needs_metric or metric in metrics.from_wandb.last:
            return
        with self.board.lock:
            attempts = (
                each for trial in self.board.ledger.trials.values() for each in trial.attempts.values()
            )
            others_have = any(each.reading and metric in each.reading.metrics for each in attempts)
        # A script may well end early at one point of the search, and log nothing.
        if metric in metrics.series.last or not others_have:
            raise GiveUp(
                f"A trial did not log {metric!r} to W&B, so the server would search blind. "
                "Log it with wandb.log, or launch with --controller local."
            )

    def _heartbeat(self, running: list[str], patient: bool) -> set[str]:
        """Queue the runs that the server offers, and return its other orders for this slot."""
        try:
            commands = self._client.heartbeat(running, patient=patient)
        except SweepDeleted:
            if running:  # it may finish, as under W&B's agent
                return set()
            raise GiveUp("The sweep was deleted on the W&B server, so no further trial starts.") from None
        self._offered.extend(command for command in commands if command.type in ("run", "resume"))
        orders = {command.type for command in commands if command.type == "exit" or command.run_id in running}
        self._ended |= "exit" in orders
        return orders
