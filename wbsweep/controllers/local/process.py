"""The controller's loop. It keeps no state of its own: whoever holds the lease next reads the same events."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from wbsweep.agent.journal import Event
from wbsweep.agent.layout import LaunchPaths
from wbsweep.agent.ledger import Ledger
from wbsweep.config.defaults_file import settings_from_data
from wbsweep.config.sweep_file import apply_settings, parse_sweep
from wbsweep.controllers.local.blindness import why_blind
from wbsweep.controllers.local.hyperband import halt_orders
from wbsweep.controllers.local.lease import Lease
from wbsweep.controllers.local.outcomes import Outcomes, as_loss
from wbsweep.controllers.local.planners import make_planner
from wbsweep.store.manifest import Manifest

SHORTEST_PAUSE_S = 0.02
LONGEST_PAUSE_S = 1.0
PATIENCE_S = 3600  # for a job to pull its image and run its setup lines


class WatchedLedger(Ledger):
    def __init__(self, paths: LaunchPaths) -> None:
        super().__init__(paths)
        self.has_news = True
        self.first_seen: dict[str, int] = {}

    def apply(self, event: Event) -> None:
        self.has_news |= event.get("event") != "beat"
        super().apply(event)

    def _on_progress(self, trial: str, attempt: int, reading: Event, **more: Any) -> None:
        super()._on_progress(trial, attempt, reading, **more)
        if reading["steps"]:
            self.first_seen.setdefault(trial, reading["steps"])


class Controller:
    def __init__(self, paths: LaunchPaths, lease: Lease) -> None:
        launch = msgspec.json.decode(Path(paths.manifest).read_bytes(), type=Manifest)
        self._settings = settings_from_data(launch.settings)
        self._sweep = apply_settings(parse_sweep(launch.sweep_text, launch.sweep_file), self._settings)
        self._paths, self._lease = paths, lease
        self._ledger = WatchedLedger(paths)
        self._outcomes = Outcomes(self._sweep, self._settings.reduce)
        self._planner = make_planner(self._sweep, self._settings.seed or 0, paths, self._outcomes)

    def run(self, jobs: Sequence[str]) -> None:
        """Return when the launch has ended, or when no agent is alive and none of `jobs` is still to come."""
        ledger = self._ledger
        last_news = last_agent = time.monotonic()
        while True:
            started = time.monotonic()
            self._lease.check()
            ledger.refresh()
            if not ledger.closed and self._is_budget_spent():
                self._order([{"event": "close", "why": "The time budget is spent."}])
            had_news, ledger.has_news = ledger.has_news, False
            if had_news:
                last_news = started
                self._order([*halt_orders(self._sweep, ledger), *self._closing_orders()])
                if self._has_ended():
                    return
            effort = time.monotonic() - started
            if any(agent.alive for agent in ledger.agents.values()):
                last_agent = started
            elif self._are_over(jobs) or started - last_agent > PATIENCE_S:
                return
            if had_news and not ledger.sealed and (vacancies := self._vacancies()) > 0:
                for orders in self._planner.plan(ledger, vacancies):
                    self._order(orders)
                    if ledger.sealed or self._is_budget_spent():
                        break
            # Quick while trials are short; slow while nothing happens, or looking is costly.
            time.sleep(min(max(SHORTEST_PAUSE_S, (started - last_news) / 50, 10 * effort), LONGEST_PAUSE_S))

    def _order(self, events: list[Event]) -> None:
        self._lease.order(events)
        for event in events:
            self._ledger.apply(event)

    def _closing_orders(self) -> list[Event]:
        if self._ledger.closed:
            return []
        if trouble := why_blind(self._sweep, self._paths, self._ledger, self._ledger.first_seen):
            return [{"event": "close", "why": trouble, "trouble": trouble}]
        metric = self._sweep.metric
        if metric and metric.target is not None:
            outcomes = self._outcomes.read(self._ledger).values()
            losses = [each.loss for each in outcomes if each.is_complete and each.loss is not None]
            if losses and min(losses) <= as_loss(metric, metric.target):
                return [{"event": "close", "why": f"{metric.name} reached its target of {metric.target:g}."}]
        return []

    def _is_budget_spent(self) -> bool:
        """It runs from the first agent's start, so waiting in a queue costs none of it."""
        budget = self._settings.time_budget
        starts = [agent.started for agent in self._ledger.agents.values() if agent.started]
        return budget is not None and bool(starts) and time.time() >= min(starts) + budget

    def _has_ended(self) -> bool:
        ledger = self._ledger
        return ledger.sealed and not any(
            ledger.state(trial) == "running" or ledger.is_due(trial) for trial in ledger.trials.values()
        )

    def _are_over(self, jobs: Sequence[str]) -> bool:
        ledger = self._ledger
        left = (agent.job for agent in ledger.agents.values() if agent.left and not agent.preempted)
        return bool(jobs) and {*left, *ledger.ended_jobs, *ledger.dismissed}.issuperset(jobs)

    def _vacancies(self) -> int:
        """The free slots that have no pending trial to take."""
        ledger = self._ledger
        leaving = ledger.dismissed
        slots = {a.id: a.slots for a in ledger.agents.values() if a.alive and a.job not in leaving}
        # Results change nothing in a random search, so each slot can have its next trial ready.
        vacancies = sum(slots.values()) * (1 if self._sweep.method == "bayes" else 2)
        for trial in ledger.trials.values():
            state, last = ledger.state(trial), trial.last
            vacancies -= state == "pending" or (state == "running" and bool(last and last.agent in slots))
        return vacancies
