"""Side commands that live as long as the job."""

from __future__ import annotations

import signal
import threading
from typing import Mapping

from .supervisor import Supervisor

_RESTART_AFTER_S = 3
_GRACE_S = 2


class Service:
    def __init__(
        self, name: str, argv: list[str], cwd: str, environ: Mapping[str, str], restart: bool
    ) -> None:
        self._name, self._argv, self._cwd, self._restart = name, argv, cwd, restart
        self._supervisor = Supervisor(environ)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_running, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._supervisor.signal(signal.SIGTERM, _GRACE_S)
        self._thread.join(_GRACE_S + 1)

    def _keep_running(self) -> None:
        while not self._stopping.is_set():
            self._supervisor.start(self._argv, self._cwd, {}, log=None)
            exit = self._supervisor.wait(None)
            assert exit
            if self._stopping.is_set() or not (exit.status or exit.error or exit.lost or exit.signalled):
                break
            print(f"The {self._name} ended: {exit.error or f'exit status {exit.status}'}", flush=True)
            if not self._restart or self._stopping.wait(_RESTART_AFTER_S):
                break
        self._supervisor.close()
