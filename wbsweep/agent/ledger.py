"""The state of a launch, folded from its events. Agents, the controller and the launcher all use it.

Events may come in any order and more than once, and no decision rests on a clock. An event is a JSON
object whose "event" names one of the `_on_` methods below, and whose other keys are its arguments.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, Literal

from .journal import Event, FolderReader
from .layout import FORMAT_VERSION, LaunchPaths
from .points import Params

State = Literal["pending", "running", "done", "failed", "stopped", "pruned"]
Reason = Literal[
    "done",
    "pruned",
    "stopped",
    "preempted",
    "lost",
    "node failure",
    "exit status",
    "signal",
    "out of host memory",
    "out of GPU memory",
    "timeout",
    "could not start",
]
STATES: tuple[State, ...] = ("pending", "running", "done", "failed", "stopped", "pruned")
FINAL: dict[Reason, State] = {"done": "done", "pruned": "pruned", "stopped": "stopped"}
INTERRUPTIONS: tuple[Reason, ...] = ("preempted", "lost", "node failure")
OUT_OF_MEMORY: tuple[Reason, ...] = ("out of host memory", "out of GPU memory")


_FIELD_TYPES: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(["trial", "agent", "job", "reason", "detail", "trouble"], str),
    **dict.fromkeys(["attempt", "after", "steps", "retries", "max_restarts", "format"], int),
    **dict.fromkeys(["params", "reading", "metrics"], dict),
    "time": (int, float),
    "best": (int, float, type(None)),
}


def _is_well_typed(fields: Event) -> bool:
    return all(map(isinstance, fields.values(), map(_FIELD_TYPES.get, fields, repeat(object))))


def is_failure(reason: Reason) -> bool:
    return reason not in FINAL and reason not in INTERRUPTIONS


@dataclass
class Reading:
    """What a trial has logged, over all its attempts so far."""

    metrics: dict[str, float] = field(default_factory=dict)  # the last value of each
    best: float | None = None  # of the sweep's metric, as are the two below
    steps: int = 0
    rungs: list[float] = field(default_factory=list)  # its value at each hyperband rung reached


@dataclass
class Attempt:
    number: int
    agent: str = ""
    started: float | None = None
    ended: float | None = None
    reason: Reason | None = None  # as recorded by its agent: `Ledger.reason` also knows of lost ones
    detail: str = ""  # the exit status or signal, then the lines of the log that show the cause
    reading: Reading | None = None
    halt: Reason | None = None  # an order to end it


@dataclass
class TrialLog:
    id: str
    params: Params | None = None  # None until the event that brings them is read
    attempts: dict[int, Attempt] = field(default_factory=dict)
    again_after: int = 0  # attempts up to this one no longer count
    afresh_after: int = 0  # and the outputs up to this one are set aside
    origin: str | None = None  # the launch that a reused trial ran in

    @property
    def last(self) -> Attempt | None:
        return self.attempts[max(self.attempts)] if self.attempts else None


@dataclass
class AgentLog:
    id: str
    job: str = ""
    host: str = ""
    slots: int = 0
    started: float = 0.0
    python: str = ""
    packages: str = ""  # the name of its list in `LaunchPaths.environments`
    left: bool = False
    trouble: str = ""  # why it gave up, if it did
    preempted: bool = False  # it left with work to do, so its job may come back
    gone: Reason | None = None  # the target's word on what ended its job
    gone_detail: str = ""

    @property
    def alive(self) -> bool:
        return not self.left and self.gone is None


@dataclass(frozen=True)
class JobEnd:
    """The target's word that nothing of a job runs or will run."""

    reason: Reason  # for the trials that it held
    detail: str
    failed: bool


class Ledger:
    def __init__(self, paths: LaunchPaths) -> None:
        self._orders = FolderReader(paths.orders)
        self._journals = FolderReader(paths.journals)
        self.format = FORMAT_VERSION
        self.retries = 0
        self.max_restarts = 0
        self.trials: dict[str, TrialLog] = {}  # in the order of the plan
        self.agents: dict[str, AgentLog] = {}
        self.ended_jobs: dict[str, JobEnd] = {}
        self.sealed = False  # the plan's end marker
        self.closed = ""  # why no further trial starts, such as a target that was reached
        self.controller_trouble = ""
        self.controller_beats = 0  # grows while a controller process lives
        self.smoke_test_passed = False
        self.import_seconds: dict[str, float] = {}  # of the script's libraries
        self.dismissed: set[str] = set()  # jobs that are to start no further trial
        self.stopping: set[str] = set()  # and those of them that are to end their running ones too
        self._agents_by_job: dict[str, set[str]] = {}
        self.replaced: set[str] = set()  # by `resume`, so how they ended no longer matters
        self.doubled: dict[str, str] = {}  # a run that was not started -> the trial that has its point

    def refresh(self) -> None:
        self.refresh_orders()
        self._read(self._journals)

    def refresh_orders(self) -> None:
        self._read(self._orders)

    def apply(self, event: Event) -> None:
        getattr(self, "_on_" + event["event"])(**event)

    def _read(self, reader: FolderReader) -> None:
        for event in reader.read_new():
            self.apply_if_sound(event)

    def apply_if_sound(self, event: Event) -> None:
        """An unknown or damaged event is skipped, as a damaged line is."""
        try:
            if _is_well_typed(event) and _is_well_typed(event.get("reading", {})):
                self.apply(event)
        except (AttributeError, KeyError, TypeError):
            pass

    def is_due(self, trial: TrialLog) -> bool:
        """Whether an agent should start it."""
        return self.state(trial) == "pending" and bool(trial.attempts or not self.closed)

    def reason(self, attempt: Attempt) -> Reason | None:
        """Why the attempt ended, or None while it may be running."""
        if attempt.reason:
            return attempt.reason
        agent = self.agents.get(attempt.agent)
        if agent is None or agent.alive:
            return None
        return attempt.halt or ("stopped" if agent.job in self.stopping else agent.gone or "lost")

    def state(self, trial: TrialLog) -> State:
        last = trial.last
        if last is None:
            return "pending"
        reason = self.reason(last)
        if reason is None:
            return "running"
        if last.number <= trial.again_after:
            return "pending"
        if reason in FINAL:
            return FINAL[reason]
        reasons = [self.reason(each) for each in trial.attempts.values() if each.number > trial.again_after]
        if reason in INTERRUPTIONS:
            spent = sum(each in INTERRUPTIONS for each in reasons) > self.max_restarts
        else:
            spent = sum(each is not None and is_failure(each) for each in reasons) > self.retries
        return "failed" if spent else "pending"

    def _trial(self, trial: str) -> TrialLog:
        if trial not in self.trials:
            self.trials[trial] = TrialLog(trial)
        return self.trials[trial]

    def _attempt(self, trial: str, number: int) -> Attempt:
        attempts = self._trial(trial).attempts
        if number not in attempts:
            attempts[number] = Attempt(number)
        return attempts[number]

    def _agent(self, agent: str) -> AgentLog:
        return self.agents.setdefault(agent, AgentLog(agent))

    # Orders, from the launcher and the local controller.

    def _on_launch(self, format: int, retries: int, max_restarts: int, **_: Any) -> None:
        self.format, self.retries, self.max_restarts = format, retries, max_restarts

    def _on_plan(self, trial: str, params: Params, **_: Any) -> None:
        log = self._trial(trial)
        if log.params is None:  # another event may have named it first, out of the plan's order
            self.trials[trial] = self.trials.pop(trial)
        log.params = params

    def _on_reuse(self, trial: str, params: Params, origin: str, reading: Event, **_: Any) -> None:
        log = self._trial(trial)
        log.params, log.origin = params, origin
        # Numbered so that it can be run again like any other trial.
        log.attempts[1] = Attempt(1, reason="done", reading=Reading(**reading))

    def _on_seal(self, **_: Any) -> None:
        self.sealed = True

    def _on_close(self, why: str, trouble: str = "", **_: Any) -> None:
        self.sealed, self.closed, self.controller_trouble = True, why, trouble or self.controller_trouble

    def _on_beat(self, **_: Any) -> None:
        self.controller_beats += 1

    def _on_again(self, trial: str, after: int, afresh: bool = False, **_: Any) -> None:
        log = self._trial(trial)
        log.again_after = max(log.again_after, after)
        if afresh:
            log.afresh_after = max(log.afresh_after, after)

    def _on_halt(self, trial: str, attempt: int, reason: Reason, **_: Any) -> None:
        self._attempt(trial, attempt).halt = reason

    def _on_stop(self, jobs: list[str], drain: bool = False, **_: Any) -> None:
        self.dismissed.update(jobs)
        if not drain:
            self.stopping.update(jobs)

    def _on_replaced(self, jobs: list[str], **_: Any) -> None:
        self.replaced.update(jobs)

    def _on_ended(self, job: str, reason: Reason, detail: str, failed: bool, **_: Any) -> None:
        self.ended_jobs.setdefault(job, JobEnd(reason, detail, failed))
        for agent in self._agents_by_job.get(job, ()):
            self._on_gone(agent, reason, detail)

    def _on_gone(self, agent: str, reason: Reason, detail: str = "", **_: Any) -> None:
        log = self._agent(agent)
        if log.gone in (None, "lost"):  # any other reason says more
            log.gone, log.gone_detail = reason, detail

    # From agents.

    def _on_hello(self, agent: str, job: str, host: str, slots: int, time: float, **more: Any) -> None:
        log = self._agent(agent)
        log.job, log.host, log.slots, log.started = job, host, slots, time
        self._agents_by_job.setdefault(job, set()).add(agent)
        if "python" in more:  # it says hello again once it has looked at the trials' Python
            log.python, log.packages = more["python"], more["packages"]
        if end := self.ended_jobs.get(job):
            self._on_gone(agent, end.reason, end.detail)

    def _on_start(self, trial: str, attempt: int, agent: str, time: float, **more: Any) -> None:
        record = self._attempt(trial, attempt)
        record.agent, record.started = agent, time
        if "params" in more:  # a run that W&B handed out is in no plan
            self.trials[trial].params = more["params"]

    def _on_progress(self, trial: str, attempt: int, reading: Event, **_: Any) -> None:
        record = self._attempt(trial, attempt)
        if record.reason is None:
            record.reading = Reading(**reading)

    def _on_end(self, trial: str, attempt: int, reason: Reason, time: float, **more: Any) -> None:
        record = self._attempt(trial, attempt)
        record.reason, record.ended, record.detail = reason, time, more.get("detail", "")
        if "reading" in more:
            record.reading = Reading(**more["reading"])

    def _on_imports(self, seconds: dict[str, float], **_: Any) -> None:
        self.import_seconds = seconds

    def _on_passed(self, **_: Any) -> None:
        self.smoke_test_passed = True

    def _on_doubled(self, run: str, trial: str, **_: Any) -> None:
        self.doubled[run] = trial

    def _on_bye(self, agent: str, trouble: str = "", preempted: bool = False, **_: Any) -> None:
        log = self._agent(agent)
        log.left, log.trouble, log.preempted = True, trouble, preempted
