"""Extending the plan while the launch runs."""

import itertools
import json
import os
import secrets
import sys
from collections.abc import Iterator
from pathlib import Path

from wbsweep.agent.journal import Event
from wbsweep.agent.layout import LaunchPaths
from wbsweep.agent.ledger import Ledger
from wbsweep.agent.points import Params
from wbsweep.config.space import points, trial_count, with_seeds
from wbsweep.config.sweep import Sweep
from wbsweep.controllers.local.outcomes import Outcomes
from wbsweep.controllers.local.plan import plan_events
from wbsweep.store.files import write_atomically

SEAL: Event = {"event": "seal"}


class RandomPlanner:
    """An endless random search. The seed fixes its order, so any controller carries on where the last was."""

    def __init__(self, sweep: Sweep, seed: int) -> None:
        self._events = plan_events(points(sweep, seed))

    def plan(self, ledger: Ledger, vacancies: int) -> Iterator[list[Event]]:
        new = (event for event in self._events if event["trial"] not in ledger.trials)
        yield list(itertools.islice(new, vacancies)) or [SEAL]


class BayesPlanner:
    def __init__(self, sweep: Sweep, seed: int, paths: LaunchPaths, outcomes: Outcomes) -> None:
        from wbsweep.controllers.local.bayes import Bayes

        self._sweep, self._outcomes, self._bayes = sweep, outcomes, Bayes(sweep, seed)
        self._claims = Path(paths.scratch, "suggestions")

    def plan(self, ledger: Ledger, vacancies: int) -> Iterator[list[Event]]:
        """The orders for one point at a time, so that the first slot need not wait for the last one's."""
        outcomes = self._outcomes.read(ledger)
        # Points that lack some seeds come first: reused ones, or one that a dying controller wrote in part.
        seeds = len(self._sweep.seeds)
        lacking = [outcome.params for outcome in outcomes.values() if outcome.trials < seeds]
        suggestions = itertools.chain(lacking, self._bayes.suggest(outcomes))
        planned, cap = len(ledger.trials), trial_count(self._sweep) or sys.maxsize
        while vacancies > 0:
            params = next(suggestions, None) if planned < cap else None
            if params is None:
                yield [SEAL]
                return
            every = plan_events(with_seeds(self._sweep, self._claim(planned, params)))
            events = [event for event in every if event["trial"] not in ledger.trials][: cap - planned]
            planned += len(events)
            vacancies -= len(events)
            yield [*events, SEAL] if planned == cap else events

    def _claim(self, place: int, params: Params) -> Params:
        """The point at this place in the plan: ours, unless another controller was first.

        One that was cut off from the disk may still write after it has lost the lease. Both then write the
        same trial, and the plan does not overrun run_cap.
        """
        own, claim = secrets.token_hex(6) + ".json", self._claims / str(place)
        write_atomically(self._claims / own, json.dumps(params).encode())
        try:
            os.symlink(own, claim)
        except FileExistsError:
            params = json.loads(claim.read_bytes())
        return params


def make_planner(
    sweep: Sweep, seed: int, paths: LaunchPaths, outcomes: Outcomes
) -> RandomPlanner | BayesPlanner:
    return (
        BayesPlanner(sweep, seed, paths, outcomes) if sweep.method == "bayes" else RandomPlanner(sweep, seed)
    )
