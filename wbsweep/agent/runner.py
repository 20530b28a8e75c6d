"""The process between the agent and a slot's trials. It starts each one and ends its whole process tree.

It is a process of its own so that orphans can be told apart by slot, and so that they are ended even
when the agent is killed: its standard input then closes. Requests and replies are JSON lines.
"""

from __future__ import annotations

import json
import os
import select
import signal
import sys
import time

from .process_tree import ProcessTree, adopt_orphans, out_of_memory_kills, send

TYPE_CHECKING = False  # importing typing would slow every slot's start
if TYPE_CHECKING:
    from typing import Any

_LEFTOVER_GRACE_S = 3  # enough for W&B's service to flush after its script has crashed
_POLL_S = 0.02
_SIGTERM_FOLLOWS_S = 3  # after a SIGCONT
_OUTSIDE_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)


class _Forked(Exception):
    """Carries the fork of a warm start out of the runner's loop."""

    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request


def main() -> None:
    # Its channel to the agent is moved aside, so that nothing that it imports or starts can write to it.
    requests, replies = os.dup(0), os.dup(1)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    modules, checkouts = json.loads(sys.argv[1])
    trouble = ""
    if modules:
        from . import warm

        trouble = warm.preload(modules, checkouts)
    os.write(replies, json.dumps({"trouble": trouble}).encode() + b"\n")
    try:
        if not trouble:
            Runner(requests, replies, forks=bool(modules)).serve()
        os._exit(0)  # the exit handlers of what was preloaded are for trials
    except _Forked as forked:
        request = forked.request
    warm.become_trial(request["argv"], request["env"])


class Runner:
    def __init__(self, requests: int, replies: int, forks: bool) -> None:
        self._requests, self._replies, self._forks = requests, replies, forks
        self._unread = b""
        self._agent_gone = False
        self._signalled = False
        self._sigterm_due = 0.0
        self._kills, self._kills_read = 0, float("-inf")
        self._environ = dict(os.environb)
        self._wakeup, self._wakeup_writer = os.pipe()
        os.set_blocking(self._wakeup_writer, False)
        signal.set_wakeup_fd(self._wakeup_writer, warn_on_full_buffer=False)
        self._first_handlers = {
            number: signal.signal(number, self._note_signal) for number in _OUTSIDE_SIGNALS
        }
        self._first_handlers[signal.SIGCHLD] = signal.signal(signal.SIGCHLD, lambda *_: None)
        self._first_handlers[signal.SIGCONT] = signal.signal(signal.SIGCONT, self._expect_sigterm)

    def serve(self) -> None:
        adopt_orphans()
        while not self._agent_gone:
            request = self._receive(None)
            if request and "argv" in request:
                reply = self._run(request)
                if not self._agent_gone:
                    os.write(self._replies, json.dumps(reply).encode() + b"\n")

    def _note_signal(self, *_: object) -> None:
        # A scheduler signals every process of a job, so the trial got it too.
        self._signalled = True

    def _expect_sigterm(self, *_: object) -> None:
        # Slurm sends SIGCONT to all, then SIGTERM to one after the other, children first. So a trial may
        # have exited on its SIGTERM, even with status 0, before ours comes.
        self._sigterm_due = time.monotonic() + _SIGTERM_FOLLOWS_S

    def _run(self, request: dict[str, Any]) -> dict[str, Any]:
        self._signalled = False
        if time.monotonic() > self._kills_read + 1:  # reading it costs a short trial 1% of its time
            self._kills, self._kills_read = out_of_memory_kills(), time.monotonic()
        try:
            pid = self._start(request)
        except (OSError, ValueError) as error:
            return {"error": str(error)}
        status = self._wait(pid)
        while not self._signalled and time.monotonic() < self._sigterm_due:
            time.sleep(_POLL_S)
        signalled = self._signalled
        self._end_leftovers(pid)
        out_of_memory = status != 0 and out_of_memory_kills() > self._kills
        return {"status": status, "signalled": signalled, "out_of_memory": out_of_memory}

    def _start(self, request: dict[str, Any]) -> int:
        os.chdir(request["cwd"])
        # With no log of its own, the output goes to the job's.
        log = (
            os.open(request["log"], os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
            if request["log"]
            else os.dup(2)
        )
        try:
            return self._fork(request, log) if self._forks else self._spawn(request, log)
        finally:
            os.close(log)

    def _spawn(self, request: dict[str, Any], log: int) -> int:
        added = {os.fsencode(name): os.fsencode(value) for name, value in request["env"].items()}
        return os.posix_spawnp(
            request["argv"][0],
            request["argv"],
            {**self._environ, **added},
            file_actions=[(os.POSIX_SPAWN_DUP2, log, 1), (os.POSIX_SPAWN_DUP2, log, 2)],
            setpgroup=0,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these, and children inherit that
        )

    def _fork(self, request: dict[str, Any], log: int) -> int:
        sys.stdout.flush()
        # Held back, so that one which comes at once does not meet the runner's handlers in the trial.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _OUTSIDE_SIGNALS)
        try:
            if pid := os.fork():
                return pid
            os.setpgid(0, 0)
            signal.set_wakeup_fd(-1)
            for number, handler in self._first_handlers.items():
                signal.signal(number, handler or signal.SIG_DFL)
            os.dup2(log, 1)
            os.dup2(log, 2)
            for descriptor in (self._requests, self._replies, self._wakeup, self._wakeup_writer):
                os.close(descriptor)
            raise _Forked(request)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _wait(self, pid: int) -> int:
        """The trial's exit status, or minus the signal that ended it."""
        statuses: dict[int, int] = {}
        saving: list[int] = []  # a shell dies of the signal at once, while its program still has its grace
        deadline = float("inf")
        while pid not in statuses or (saving and ProcessTree().alive.intersection(saving)):
            order = self._receive(5 * _POLL_S if saving else None)
            _reap(statuses)
            if order and (saving or pid not in statuses):
                self._signalled = True
                deadline = min(deadline, time.monotonic() + order["grace_s"])
                saving = saving or ProcessTree().programs(pid)
                send(saving, order["signal"])
            if self._agent_gone or time.monotonic() >= deadline:
                send([-pid, *ProcessTree().below(os.getpid())], signal.SIGKILL)
                saving = saving or [pid]
        status = statuses[pid]
        return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)

    def _end_leftovers(self, group: int) -> None:
        send([-group], signal.SIGTERM)
        if not _reap({}):
            return
        send(ProcessTree().below(os.getpid()), signal.SIGTERM)
        deadline = time.monotonic() + _LEFTOVER_GRACE_S
        while _reap({}):
            self._receive(_POLL_S)
            if self._agent_gone or time.monotonic() >= deadline:
                send(ProcessTree().below(os.getpid()), signal.SIGKILL)

    def _receive(self, timeout: float | None) -> dict[str, Any] | None:
        """The agent's next message, or None after a signal or the timeout."""
        if b"\n" not in self._unread:
            sources = [self._wakeup] if self._agent_gone else [self._wakeup, self._requests]
            ready = select.select(sources, [], [], timeout)[0]
            if self._wakeup in ready:
                os.read(self._wakeup, 4096)
            if self._requests in ready:
                data = os.read(self._requests, 1 << 16)
                self._agent_gone = not data
                self._unread += data
        if b"\n" not in self._unread:
            return None
        line, _, self._unread = self._unread.partition(b"\n")
        message: dict[str, Any] = json.loads(line)
        return message


def _reap(statuses: dict[int, int]) -> bool:
    """Collect the children that have ended, and say whether any is left."""
    try:
        while True:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if not pid:
                return True
            statuses[pid] = status
    except ChildProcessError:
        return False
