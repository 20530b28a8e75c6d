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

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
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

    def start(self, argv: list[str], cwd: str, env: Mapping[str, str], log: str | None) -> None:
        if self._process.poll() is not None:
            self._replace_runner()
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
        code = (
            f"import sys; sys.path[0] = {home!r}; from {__package__}.runner import Runner; Runner().serve()"
        )
        with self._runners_lock:
            # In a group of its own, it outlives a kill of the agent's group and can clear up.
            process = subprocess.Popen(
                [sys.executable, "-S", "-c", code],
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
