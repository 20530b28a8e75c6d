"""One attempt at one trial, from making its folder to saying why it ended."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import threading
import time
from dataclasses import dataclass

from .board import Board, Claim
from .cause import explain, last_lines
from .control import Control, Interruption
from .environment import trial_command, trial_variables
from .interpreter import Interpreter
from .journal import Event, Journal, encode
from .layout import LaunchPaths
from .ledger import Reason
from .macros import MacroError
from .masking import Masker
from .metrics import NEW_ATTEMPT, MetricReader
from .source import PlanSource
from .spec import JobSpec
from .supervisor import Exit, Supervisor

_TICK_S = 1.0
_PROGRESS_S = 60  # between journal entries of a long trial; the first ones come sooner
_SHORT_TRIAL_S = (0.5, 60)
_NEARLY_NO_BYTES = 1 << 16


@dataclass(frozen=True)
class Context:
    """What the slots of an agent share."""

    spec: JobSpec
    paths: LaunchPaths
    board: Board
    control: Control
    curves: Journal
    masker: Masker
    python: str
    interpreter: Interpreter
    environ: dict[str, str]


class RunningAttempt:
    def __init__(self, context: Context, claim: Claim, supervisor: Supervisor, source: PlanSource) -> None:
        self._context, self._claim, self._supervisor, self._source = context, claim, supervisor, source
        self._spec = context.spec
        self.paths = context.paths.trial(claim.trial.id)
        self.log = self.paths.log(claim.attempt)
        self.metrics = MetricReader(self._spec, self.paths, context.paths.code)
        self.argv: list[str] = []
        self._lock = threading.Lock()
        self._halted: Interruption | None = None
        self._started: float | None = None
        self._reported: Event = {"metrics": {}, "rungs": []}
        self._next_report = 0.0

    @property
    def may_be_mostly_imports(self) -> bool:
        seconds = time.monotonic() - (self._started or 0)
        return not self._spec.preload and _SHORT_TRIAL_S[0] < seconds < _SHORT_TRIAL_S[1]

    def make_folder(self) -> None:
        afresh_after = self._claim.trial.afresh_after
        if afresh_after:
            self._set_outputs_aside(self.paths.set_aside(afresh_after))
        for folder in (self.paths.root, self.paths.output):
            with contextlib.suppress(FileExistsError):
                os.mkdir(folder)
        if self._claim.attempt > 1:  # the one before may have been killed at any point
            self._context.masker.file(self.paths.log(self._claim.attempt - 1))
            if os.path.exists(self.paths.metrics):
                with open(self.paths.metrics, "ab") as file:
                    file.write(b"\n" + encode(NEW_ATTEMPT))

    def run(self) -> tuple[Reason, str]:
        context = self._context
        cwd = os.path.normpath(f"{self.paths.work}/{self._spec.workdir}")
        variables = trial_variables(self._spec, self._claim, self.paths)
        variables.update(context.interpreter.import_env(self.paths.work), PWD=cwd)
        try:
            self.argv = trial_command(
                self._spec, self._claim, self.paths, context.python, {**context.environ, **variables}
            )
        except MacroError as error:
            return "could not start", str(error)
        with self._lock:
            if early := self._halted or context.control.interruption:
                return early.reason, ""
            self._started = time.monotonic()
            self._supervisor.start(self.argv, cwd, variables, self.log)
        while (exit := self._supervisor.wait(min(_TICK_S, self._spec.trial_timeout_s or _TICK_S))) is None:
            self._watch(time.monotonic() - self._started)
        context.masker.file(self.log)
        return self._explain(exit)

    def interrupt(self, interruption: Interruption) -> None:
        """Any thread may call this. The first reason stands."""
        with self._lock:
            self._halted = self._halted or interruption
            if self._started is not None:
                self._supervisor.signal(interruption.signal, interruption.grace_s)

    def pass_smoke_test(self) -> None:
        self._context.board.record({"event": "passed"})
        self._context.board.journal.flush()
        self._context.control.end_test()

    def _watch(self, elapsed_s: float) -> None:
        spec = self._spec
        reason = self._source.halt_order(self._claim)
        if spec.trial_timeout_s is not None and elapsed_s >= spec.trial_timeout_s:
            reason = "timeout"
        if reason and not self._halted:
            self.interrupt(Interruption(reason, signal.SIGTERM, spec.grace_s))
        with contextlib.suppress(OSError):  # a disk that is full for a moment must not end the trial
            if self._context.control.testing and not self._halted and elapsed_s >= (spec.smoke_test_s or 0):
                self.pass_smoke_test()
            if spec.rungs or elapsed_s >= self._next_report:
                self._report(elapsed_s)

    def _report(self, elapsed_s: float) -> None:
        reading = self.metrics.read()
        is_due = elapsed_s >= self._next_report
        if is_due:
            self._next_report = elapsed_s + min(_PROGRESS_S, elapsed_s / 4)
        if reading["rungs"] != self._reported["rungs"] or (
            is_due and reading["metrics"] != self._reported["metrics"]
        ):
            self._reported = reading
            event = {"event": "progress", "trial": self._claim.trial.id, "attempt": self._claim.attempt}
            self._context.board.record({**event, "reading": reading})
            self._context.board.journal.flush()

    def _explain(self, exit: Exit) -> tuple[Reason, str]:
        control = self._context.control
        died_of_term = exit.status in (-signal.SIGTERM, 128 + signal.SIGTERM)
        if not self._halted and (exit.signalled or died_of_term) and control.interrupted.wait(1):
            # A scheduler signals all of a job's processes, and the trial was quicker than the agent.
            assert control.interruption
            return control.interruption.reason, ""
        if exit.signalled or (self._halted and (exit.status or exit.lost)):
            reason = self._halted.reason if self._halted else "preempted"
            if reason != "timeout":
                return reason, ""
            return reason, "\n".join(
                [f"timeout after {self._spec.trial_timeout_s:g} s", *last_lines(self.log)[-3:]]
            )
        if exit.lost:
            return "lost", "the process that supervised it was killed"
        if exit.error:
            return "could not start", exit.error
        if exit.status == 0:
            return "done", ""
        if shutil.disk_usage(self.paths.root).free < _NEARLY_NO_BYTES:
            control.leave(self._context.board.disk_is_full)
            return "lost", "the disk was full"
        return explain(exit, self.log)

    def _set_outputs_aside(self, aside: str) -> None:
        if os.path.exists(aside):
            return
        draft = f"{aside}.moving"  # a crash halfway is completed by the next attempt
        os.makedirs(draft, exist_ok=True)
        for name in os.listdir(self.paths.root):
            if not name.startswith(("attempt-", "until-attempt-")):
                os.rename(f"{self.paths.root}/{name}", f"{draft}/{name}")
        os.rename(draft, aside)
