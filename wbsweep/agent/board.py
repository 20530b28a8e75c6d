"""Which attempts are this agent's. An attempt has one owner: the agent whose claim created its link."""

from __future__ import annotations

import errno
import os
import threading
import time
from collections import deque
from dataclasses import dataclass

from .breaker import Breaker
from .journal import Event, Journal
from .layout import LaunchPaths
from .ledger import Ledger, Reason, TrialLog, is_failure
from .points import Params, point_id
from .spec import JobSpec

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
_DISK_PATIENCE_S = 60  # a finished trial is worth waiting for, as it would otherwise run again


@dataclass(frozen=True)
class Claim:
    trial: TrialLog
    attempt: int
    params: Params


class Board:
    """Shared by an agent's slots."""

    def __init__(self, spec: JobSpec, paths: LaunchPaths, job: str, agent: str) -> None:
        self._spec, self._paths, self._job, self.agent = spec, paths, job, agent
        self.lock = threading.RLock()  # also guards `ledger`
        self.ledger = Ledger(paths)
        self.breaker = Breaker(self.ledger, spec.max_failures, spec.swept)
        self.journal = Journal(f"{paths.journals}/{agent}.jsonl")
        self._queue: deque[TrialLog] = deque()
        self._has_met_others = False
        self._chores: set[str] = set()
        os.makedirs(paths.claims, exist_ok=True)
        self.ledger.refresh()
        # A target runs a job again only when its last run has ended.
        predecessors = [log for log in self.ledger.agents.values() if log.job == job]
        reason = os.environ.get("WBSWEEP_LAST_RUN_ENDED_BY", "lost")  # from a target that knows more
        for log in predecessors:
            if log.alive:
                self.record({"event": "gone", "agent": log.id, "reason": reason})
        names = {log.id for log in predecessors}
        self._taken = {  # by this job, over all its restarts
            trial.id
            for trial in self.ledger.trials.values()
            if any(attempt.agent in names for attempt in trial.attempts.values())
        }

    @property
    def disk_is_full(self) -> str:
        return f"The disk that holds {self._paths.root} is full. Make room, then resume."

    def record(self, event: Event) -> None:
        deadline = time.monotonic() + _DISK_PATIENCE_S * (event["event"] == "end")
        while True:
            try:
                self.journal.append(event)
                break
            except OSError as error:
                if error.errno not in DISK_FULL or time.monotonic() >= deadline:
                    raise
                time.sleep(0.5)
        with self.lock:
            self.ledger.apply(event)

    @property
    def has_room(self) -> bool:
        return self._spec.trials_per_job is None or len(self._taken) < self._spec.trials_per_job

    @property
    def expects_no_more(self) -> bool:
        """Whether no new trial will come for this job. One that is to run again still may."""
        return self.ledger.sealed or not self.has_room

    def is_told_to_leave(self) -> bool:
        with self.lock:
            self.ledger.refresh_orders()
        return self._job in self.ledger.dismissed or self._job in self.ledger.ended_jobs

    def jobs_still_needed(self) -> set[str] | None:
        """Those that hold a trial, once no trial is left to start."""
        ledger = self.ledger
        ledger.refresh()
        trials = ledger.trials.values()
        if any(map(ledger.is_due, trials)):
            return None
        holders = {trial.last.agent for trial in trials if trial.last and ledger.state(trial) == "running"}
        return {agent.job for agent in ledger.agents.values() if agent.id in holders}

    def is_first_to(self, chore: str) -> bool:
        """True once in a launch."""
        with self.lock:
            if chore in self._chores:
                return False
            self._chores.add(chore)
            return self._create_claim(chore, self.agent) == self.agent

    def take(self) -> Claim | None:
        """A pending trial, or None if there is none right now."""
        with self.lock:
            if self._has_met_others:
                self._skip_claimed()
            return self._take_queued() or (self._take_queued() if self.look_for_work() else None)

    def look_for_work(self) -> bool:
        with self.lock:
            self.ledger.refresh()
            self._queue = deque(filter(self._is_wanted, self.ledger.trials.values()))
            return bool(self._queue)

    def take_run(self, run: str, params: Params) -> Claim | None:
        """A run that W&B has handed out, unless it is done or running, or its grid point is another's."""
        with self.lock:
            if self._spec.grid_size is not None:
                holder = self._create_claim(f"point-{point_id(params)}", run)
                if holder != run:
                    self.record({"event": "doubled", "run": run, "trial": holder})
                    return None
            self.ledger.refresh()
            trial = self.ledger.trials.get(run, TrialLog(run))
            return None if self.ledger.state(trial) in ("running", "done") else self._claim(trial, params)

    def finish(self, claim: Claim, reason: Reason, detail: str, reading: Event) -> None:
        event = {"event": "end", "trial": claim.trial.id, "attempt": claim.attempt, "time": time.time()}
        self.record({**event, "reason": reason, "detail": detail, "reading": reading})
        with self.lock:
            if reason in ("done", "pruned"):
                self.breaker.succeeded()
            elif self.ledger.state(claim.trial) == "pending":
                self._queue.appendleft(claim.trial)
            elif is_failure(reason):
                self.breaker.failed(claim.trial, reason)

    def _is_wanted(self, trial: TrialLog) -> bool:
        return (
            trial.params is not None
            and self.ledger.is_due(trial)
            and (self.has_room or trial.id in self._taken)
        )

    def _skip_claimed(self) -> None:
        """Agents go through the plan in the same order, so the others' claims lie in a run at its front.

        Leaping over it spares the file system a look at each. A trial skipped wrongly is in the next queue.
        """
        leap = 1
        while 0 < leap <= len(self._queue) and not self._queue[0].attempts:
            if os.path.lexists(f"{self._paths.claims}/{self._queue[leap - 1].id}.1"):
                for _ in range(leap):
                    self._queue.popleft()
                leap *= 2
            else:
                leap //= 2

    def _take_queued(self) -> Claim | None:
        if self.breaker.suspicious and self._queue and not self._queue[0].attempts and self.look_for_work():
            index = self.breaker.least_like_failures(self._queue)
            self._queue.appendleft(self._queue[index])
        while self._queue:
            trial = self._queue.popleft()
            if self._is_wanted(trial) and (claim := self._claim_planned(trial)):
                return claim
        return None

    def _claim_planned(self, trial: TrialLog) -> Claim | None:
        assert trial.params is not None
        if self._spec.grid_size is not None and not trial.attempts:
            # `resume` has planned a point that the server skipped. It may have handed it out since.
            holder = self._create_claim(f"point-{point_id(trial.params)}", trial.id)
            if holder != trial.id:
                if holder not in self.ledger.trials:  # its agent died between the two claims
                    return self._claim(TrialLog(holder), trial.params)
                return None
        return self._claim(trial, trial.params)

    def _claim(self, trial: TrialLog, params: Params) -> Claim | None:
        if trial.last and trial.last.reason is None:
            # That its job has ended may be newer than what we have read of that job's journal.
            self.ledger.refresh()
            if self.ledger.state(trial) != "pending":
                return None
        number = max(trial.attempts, default=0) + 1
        while (owner := self._create_claim(f"{trial.id}.{number}", self.agent)) != self.agent:
            if owner not in self.ledger.agents or self.ledger.agents[owner].alive:
                self._has_met_others = True
                return None
            self.ledger.refresh()
            if number in self.ledger.trials.get(trial.id, trial).attempts:
                return None
            number += 1  # its owner died before it had recorded, and so before it had started, the attempt
        event = {"event": "start", "trial": trial.id, "attempt": number, "agent": self.agent}
        self.record({**event, "time": time.time(), **({"params": params} if trial.params is None else {})})
        self._taken.add(trial.id)
        return Claim(self.ledger.trials[trial.id], number, params)

    def _create_claim(self, name: str, owner: str) -> str:
        """Who holds the claim now. A symbolic link is made in one step, with its content, also on NFS."""
        path = f"{self._paths.claims}/{name}"
        try:
            os.symlink(owner, path)
        except FileExistsError:
            return os.readlink(path)
        return owner
