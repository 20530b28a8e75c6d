"""The agent of one job: it sets up the slots, obeys signals and orders, and says why it left."""

from __future__ import annotations

import contextlib
import hashlib
import os
import queue
import shutil
import signal
import socket
import sys
import threading
import time
import traceback
from typing import Iterator

from .attempt import Context
from .board import DISK_FULL, Board
from .control import Control, Interruption
from .environment import job_environment, slot_devices
from .interpreter import Interpreter, inspect
from .journal import END_OF_FILE, Journal
from .layout import LaunchPaths
from .masking import Masker
from .services import Service
from .slot import Slot
from .source import PlanSource
from .spec import EXIT_GAVE_UP, EXIT_PREEMPTED, GiveUp, JobSpec
from .stock import StockSlot
from .supervisor import Supervisor, Warm
from .work_folder import Lender, read_tree

_ORDERS_POLL_S = 1.0
_STAGGERED_TURNS = 64


class Agent:
    def __init__(self, spec: JobSpec, paths: LaunchPaths, job: str, source: str, masker: Masker) -> None:
        """`source` is the folder that trials get copies of."""
        self._spec, self._paths, self._job, self._source = spec, paths, job, source
        self._id = f"{job}.{os.urandom(3).hex()}"
        self._scratch = f"{paths.scratch}/{self._id}"
        self._masker = masker
        self._inbox: queue.SimpleQueue[int | None] = queue.SimpleQueue()  # signals, and None as a slot ends
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1):
            signal.signal(number, lambda number, _: self._inbox.put(number))
        self._board = Board(spec, paths, job, self._id)
        testing = spec.smoke_test_s is not None and not self._board.ledger.smoke_test_passed
        self._control = Control(spec.parallel, testing)
        self._slots: list[Slot | StockSlot] = []

    def run(self) -> int:
        self._say_hello()
        with self._noting_trouble(), Supervisor.adopting_orphans(), contextlib.ExitStack() as stack:
            stack.callback(shutil.rmtree, self._scratch, ignore_errors=True)
            if self._source.startswith(self._paths.scratch):
                stack.callback(shutil.rmtree, self._source, ignore_errors=True)
            self._set_up(stack)
            self._supervise()
        return self._say_bye()

    def _say_hello(self, **more: str) -> None:
        event = {"event": "hello", "agent": self._id, "job": self._job, "host": socket.gethostname()}
        self._board.record({**event, "slots": self._spec.parallel, "time": time.time(), **more})
        self._board.journal.flush()

    def _set_up(self, stack: contextlib.ExitStack) -> None:
        spec, paths = self._spec, self._paths
        python = sys.executable  # the job script runs the agent on the trials' Python
        environ = job_environment(spec, paths, python)
        os.makedirs(self._scratch)
        os.makedirs(paths.trials, exist_ok=True)
        checkouts = [self._source, *spec.checkouts]
        warm = Warm(python, spec.preload, checkouts) if spec.preload else None
        supervisors = []
        for devices in slot_devices(spec, os.environ.get("CUDA_VISIBLE_DEVICES")):
            supervisors.append(Supervisor({**environ, **devices}, warm))
            stack.callback(supervisors[-1].close)
        if spec.controller_command:
            stack.callback(Service("controller", spec.controller_command, paths.root, os.environ, True).stop)
        for name, command in spec.services.items():
            stack.callback(Service(f"service {name}", ["sh", "-c", command], paths.root, environ, False).stop)
        interpreter = inspect(python, checkouts, self._scratch, environ)
        self._say_hello(python=interpreter.version, packages=self._store_packages(interpreter))
        curves = Journal(f"{paths.curves}/{self._id}.jsonl")
        context = Context(
            spec, paths, self._board, self._control, curves, self._masker, python, interpreter, environ
        )
        tree = read_tree(self._source, spec.links)
        for index, supervisor in enumerate(supervisors):
            lender = Lender(tree, self._source, paths.code, f"{self._scratch}/slot-{index}")
            if spec.stock_agent:
                self._slots.append(StockSlot(context, index, lender, supervisor))
            else:
                self._slots.append(
                    Slot(context, index, self._make_source(index, environ), lender, supervisor)
                )

    def _store_packages(self, interpreter: Interpreter) -> str:
        content = "".join(f"{package}\n" for package in interpreter.packages).encode()
        name = f"{hashlib.sha256(content).hexdigest()[:12]}.txt"
        with open(f"{self._scratch}/{name}", "wb") as file:
            file.write(content)
        os.makedirs(self._paths.environments, exist_ok=True)
        os.rename(file.name, f"{self._paths.environments}/{name}")
        return name

    def _make_source(self, slot: int, environ: dict[str, str]) -> PlanSource:
        if not self._spec.wandb_sweep:
            return PlanSource(self._board)
        from .wandb_source import WandbSource  # HTTP and TLS take longer to import than all the rest

        turn = (int(self._job.rpartition("-")[2]) * self._spec.parallel + slot) % _STAGGERED_TURNS
        return WandbSource(self._board, self._spec, environ, self._control.leaving.wait, turn)

    def _supervise(self) -> None:
        self._obey(None if self._inbox.empty() else self._inbox.get())
        for slot in self._slots:
            threading.Thread(target=self._work, args=(slot,), daemon=True).start()
        working = len(self._slots)
        while working:
            try:
                number = self._inbox.get(timeout=_ORDERS_POLL_S)
                working -= number is None
            except queue.Empty:
                number = None
            self._obey(number)

    def _work(self, slot: Slot | StockSlot) -> None:
        with self._noting_trouble():
            slot.work()
        self._inbox.put(None)

    def _obey(self, received: int | None) -> None:
        spec, ledger, control = self._spec, self._board.ledger, self._control
        with contextlib.suppress(OSError):  # a file system's hiccup must not end running trials
            self._board.journal.flush()
            if self._board.is_told_to_leave():
                control.leave()
        if self._job in ledger.stopping:
            interruption = Interruption("stopped", signal.SIGTERM, spec.grace_s)
        elif self._job in ledger.ended_jobs:  # it was taken for gone, so others may run its trials
            interruption = Interruption("lost", signal.SIGKILL, 0)
        elif received == signal.SIGUSR1:
            interruption = Interruption(
                "preempted", signal.Signals[spec.warning_signal], spec.warning_grace_s
            )
        elif received:
            interruption = Interruption("preempted", signal.SIGTERM, spec.grace_s)
        else:
            return
        if interruption != control.interruption:
            control.interrupt(interruption)
            for slot in self._slots:
                slot.interrupt(interruption)

    @contextlib.contextmanager
    def _noting_trouble(self) -> Iterator[None]:
        try:
            yield
        except GiveUp as error:
            self._control.leave(str(error))
        except Exception as error:
            if isinstance(error, OSError) and error.errno in DISK_FULL:
                self._control.leave(self._board.disk_is_full)
            else:
                self._control.leave(f"The agent failed: {error!r}. The job's log has more.")
                print(self._masker.text(traceback.format_exc()), flush=True)

    def _say_bye(self) -> int:
        trouble = self._masker.text(self._control.trouble)
        had_no_cause = not (trouble or self._board.is_told_to_leave())
        is_cut_short = had_no_cause and self._control.interrupted.is_set()
        preempted = is_cut_short and (self._board.look_for_work() or not self._board.expects_no_more)
        with contextlib.suppress(OSError):
            self._board.record(
                {"event": "bye", "agent": self._id, "trouble": trouble, "preempted": preempted}
            )
            self._board.journal.append(END_OF_FILE)
            self._board.journal.flush()
            if had_no_cause and not is_cut_short:
                self._note_end_of_work()
        with contextlib.suppress(OSError):
            print(trouble or ("Interrupted with work left." if preempted else "No work is left."), flush=True)
        self._masker.file(self._paths.job_log(self._job))
        return EXIT_GAVE_UP if trouble else EXIT_PREEMPTED if preempted else 0

    def _note_end_of_work(self) -> None:
        """So that the job can call off those that still wait in a scheduler's queue."""
        # An agent that left with room for more trials was told by the W&B server that it has none.
        was_told_so = self._board.has_room and not (self._spec.stock_agent and self._spec.trials_per_job)
        if (self._board.ledger.sealed or was_told_so) and (
            jobs := self._board.jobs_still_needed()
        ) is not None:
            with open(self._paths.still_needed(self._job), "w") as file:
                file.writelines(f"{job}\n" for job in jobs)
