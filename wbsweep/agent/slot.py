"""One slot of a job: take a trial, run it, record it, repeat."""

from __future__ import annotations

import contextlib
import os
import threading

from .attempt import Context, RunningAttempt
from .board import DISK_FULL, Claim
from .control import Interruption
from .ledger import Reason, is_failure
from .python_command import python_arguments
from .source import PlanSource
from .spec import GiveUp
from .supervisor import Supervisor
from .work_folder import Lender

_SHORTEST_PAUSE_S = 0.02
_EXHAUSTED_PAUSE_S = 5


class Slot:
    def __init__(
        self, context: Context, index: int, source: PlanSource, lender: Lender, supervisor: Supervisor
    ) -> None:
        self._context, self._index = context, index
        self._source, self._lender, self._supervisor = source, lender, supervisor
        self._attempt: RunningAttempt | None = None

    def work(self) -> None:
        control = self._context.control
        pause_s = _SHORTEST_PAUSE_S
        while self._index and control.testing and not control.leaving.is_set():
            control.pause(_EXHAUSTED_PAUSE_S)
        self._supervisor.await_ready(unless=control.leaving)
        while not self._is_dismissed():
            if claim := self._source.take():
                control.expect_work(self._index, True)
                self._run(claim)
                pause_s = _SHORTEST_PAUSE_S
            elif self._source.exhausted:
                control.end_test()
                control.expect_work(self._index, False)
                control.pause(_EXHAUSTED_PAUSE_S)
            else:
                control.pause(pause_s)
                pause_s = min(pause_s * 1.3, self._source.longest_pause_s)

    def interrupt(self, interruption: Interruption) -> None:
        if attempt := self._attempt:
            attempt.interrupt(interruption)

    def _is_dismissed(self) -> bool:
        """Asked before each trial, so that none starts once `stop` has returned."""
        if self._context.board.is_told_to_leave():
            self._context.control.leave()
        return self._context.control.leaving.is_set()

    def _run(self, claim: Claim) -> None:
        context = self._context
        attempt = self._attempt = RunningAttempt(context, claim, self._supervisor, self._source)
        try:
            attempt.make_folder()
            self._lender.lend(attempt.paths.work)
            reason, detail = attempt.run()
        except OSError as error:
            if error.errno in DISK_FULL:
                raise
            reason, detail = "could not start", str(error)
        self._attempt = None
        if reason in ("exit status", "signal") and (excuse := self._source.excuse(claim)):
            reason, detail = excuse, ""
        # All of this comes before the end is recorded: from then on the folder may be another agent's.
        self._lender.take_back(attempt.paths.work)
        reading = attempt.metrics.read(final=True)
        if len(curve := attempt.metrics.series.curve()) > 1:
            with contextlib.suppress(OSError):
                context.curves.append({"trial": claim.trial.id, "attempt": claim.attempt, "curve": curve})
        detail = "\n".join(line[:300] for line in context.masker.text(detail).splitlines())
        context.board.finish(claim, reason, detail, reading)
        self._judge(attempt, claim, reason, detail.partition("\n")[0])
        self._source.finished(reason, attempt.metrics)
        if reason == "done" and attempt.may_be_mostly_imports and context.board.is_first_to("time-imports"):
            threading.Thread(target=self._time_imports, args=(attempt.argv,), daemon=True).start()

    def _time_imports(self, argv: list[str]) -> None:
        from .import_cost import probe_command, read_answer

        context, answer = self._context, f"{self._context.paths.scratch}/imports.json"
        if arguments := python_arguments(argv):
            command = probe_command(
                context.python, arguments, f"{context.paths.code}/{context.spec.workdir}", answer
            )
            with contextlib.suppress(OSError, GiveUp):
                probe = Supervisor({**context.environ, "CUDA_VISIBLE_DEVICES": ""})
                probe.start(command, context.paths.scratch, {}, os.devnull)
                probe.wait(None)
                probe.close()
                context.board.record({"event": "imports", "seconds": read_answer(answer)})

    def _judge(self, attempt: RunningAttempt, claim: Claim, reason: Reason, headline: str) -> None:
        control, board = self._context.control, self._context.board
        if reason != "done":
            with contextlib.suppress(OSError):
                print(f"Trial {claim.trial.id}, attempt {claim.attempt}: {headline or reason}", flush=True)
        with board.lock:
            has_failed = is_failure(reason) and board.ledger.state(claim.trial) == "failed"
            is_broken = has_failed and board.breaker.tripped
        if control.testing and reason in ("done", "pruned"):
            attempt.pass_smoke_test()
        elif control.testing and has_failed:
            control.leave(f"The smoke test failed: {headline}.")
        elif is_broken:
            control.leave(
                f"{board.breaker.length} trials failed in a row, the last with: {headline}. "
                "The script or the machine may be broken (see `max_failures`)."
            )
