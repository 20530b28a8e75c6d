"""The agent's end of a runner: start a command, signal it, and learn how it ended."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from typing import Any, ClassVar, Iterator, Mapping

from .process_tree import ProcessTree, adopt_orphans, send
from .spec import GiveUp

# It leaves no name in __main__ and no entry in sys.path, since a warm trial inherits both.
_START = """\
import sys
sys.path[:] = [{home!r}, *filter(None, sys.path)]
from {package}.runner import main
del sys.path[0], sys
globals().pop("main")()
"""


@dataclass(frozen=True)
class Warm:
    python: str
    modules: list[str]
    checkouts: list[str]  # nothing may be preloaded from these


@dataclass(frozen=True)
class Exit:
    status: int = 0  # negative for a signal
    signalled: bool = False  # by us or by the scheduler
    out_of_memory: bool = False  # the kernel killed some process for memory meanwhile
    error: str = ""  # why it could not start
    lost: bool = False  # the runner itself was killed


class Supervisor:
    _runners: ClassVar[set[int]] = set()  # and whatever else below the agent is no orphan
    _runners_lock = threading.Lock()

    def __init__(self, environ: Mapping[str, str], warm: Warm | None = None) -> None:
        self._environ = environ
        self._warm = warm
        self._is_ready = False
        self._send_lock = threading.Lock()
        self._process = self._start_runner()

    @classmethod
    @contextlib.contextmanager
    def adopting_orphans(cls) -> Iterator[None]:
        """Nothing outlives the agent, not even what `setup` left running."""
        adopt_orphans()
        cls._runners.update(ProcessTree().below(os.getpid()))
        try:
            yield
        finally:
            send(ProcessTree().below(os.getpid()), signal.SIGKILL)

    def await_ready(self, unless: threading.Event | None = None) -> None:
        if self._is_ready and self._process.poll() is not None:
            self._replace_runner()
        if not self._is_ready:
            assert self._process.stdout
            while unless and not select.select([self._process.stdout], [], [], 0.2)[0]:
                if unless.is_set():
                    return
            reply = self._process.stdout.readline()
            trouble = json.loads(reply)["trouble"] if reply else "A slot's process died as it started."
            if trouble:
                raise GiveUp(trouble)
            self._is_ready = True

    def start(self, argv: list[str], cwd: str, env: Mapping[str, str], log: str | None) -> None:
        self.await_ready()
        self._send({"argv": argv, "cwd": cwd, "env": env, "log": log})

    def signal(self, number: int, grace_s: float) -> None:
        """Whatever is left after the grace period is killed. Any thread may call this."""
        self._send({"signal": number, "grace_s": grace_s})

    def wait(self, timeout: float | None) -> Exit | None:
        """How the command ended, once all its processes have; None if it still runs."""
        assert self._process.stdout
        if not select.select([self._process.stdout], [], [], timeout)[0]:
            return None
        reply = self._process.stdout.readline()
        if reply.endswith(b"\n"):
            return Exit(**json.loads(reply))
        self._replace_runner()
        return Exit(lost=True)

    def close(self) -> None:
        """Kills whatever still runs."""
        if not self._is_ready:  # it may be in the middle of a slow import
            self._process.kill()
        with self._send_lock:
            self._process.communicate()

    def _send(self, message: dict[str, Any]) -> None:
        assert self._process.stdin
        # A runner that has died shows in `wait`.
        with self._send_lock, contextlib.suppress(BrokenPipeError, ValueError):
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def _start_runner(self) -> subprocess.Popen[bytes]:
        assert __package__
        home = os.path.abspath(__file__).rsplit("/", __package__.count(".") + 2)[0]
        python = [self._warm.python] if self._warm else [sys.executable, "-S"]
        preload = [self._warm.modules, self._warm.checkouts] if self._warm else [[], []]
        self._is_ready = False
        with self._runners_lock:
            # In a group of its own, it outlives a kill of the agent's group and can clear up.
            process = subprocess.Popen(
                [*python, "-c", _START.format(home=home, package=__package__), json.dumps(preload)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=self._environ,
                start_new_session=True,
            )
            self._runners.add(process.pid)
        return process

    def _replace_runner(self) -> None:
        """The orphans of a dead runner have fallen to the agent, and must end before the slot goes on."""
        with contextlib.suppress(BrokenPipeError):
            self.close()
        with self._runners_lock:
            self._runners.discard(self._process.pid)
            while orphans := ProcessTree().below(os.getpid(), spare=frozenset(self._runners)):
                send(orphans, signal.SIGKILL)
                time.sleep(0.02)
                for pid in orphans:
                    with contextlib.suppress(ChildProcessError):
                        os.waitpid(pid, os.WNOHANG)
        self._process = self._start_runner()
