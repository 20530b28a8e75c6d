"""Reaching the volume: through a running job's pod, or else through a small helper that soon leaves."""

import contextlib
import re
import time
from collections.abc import Iterator
from typing import IO

from wbsweep.config.settings import Settings
from wbsweep.targets.kubernetes.helper import IN_USE, start_helper
from wbsweep.targets.kubernetes.kubectl import Kubectl
from wbsweep.targets.kubernetes.manifests import ACCESS_LABEL, LAUNCH_LABEL
from wbsweep.targets.kubernetes.pod_spec import CONTAINER, access
from wbsweep.targets.kubernetes.pods import pods_among
from wbsweep.targets.shell import SH, Feed, Shell, ShellError

_CHOOSE_EVERY_S = 20  # so that a helper is let go once a job runs
_TRIES = 3
_NOT_THE_PODS_FAULT = re.compile(r"Forbidden|command terminated with exit code [12]$")


class VolumeShell(Shell):
    def __init__(self, settings: Settings, kubectl: Kubectl) -> None:
        super().__init__(f"the volume `{settings.kubernetes.volume}`", self._exec)
        self._settings, self._kubectl = settings, kubectl
        self._pod, self._chosen_until = "", 0.0

    @contextlib.contextmanager
    def output(self, script: str, feed: Feed | None = None) -> Iterator[IO[bytes]]:
        """Any pod may end at any time, and all that a mirror runs can be run again."""
        failed: list[str] = []
        with contextlib.ExitStack() as stack:
            while True:
                if failed or time.monotonic() > self._chosen_until:
                    self._pod = self._choose(failed)
                    self._chosen_until = time.monotonic() + _CHOOSE_EVERY_S
                try:
                    file = stack.enter_context(super().output(f"true >{IN_USE}\n{script}", feed))
                    break
                except ShellError as error:
                    failed.append(self._pod)
                    if len(failed) == _TRIES or _NOT_THE_PODS_FAULT.search(error.said):
                        raise
            yield file

    def _exec(self) -> list[str]:
        return self._kubectl.command("exec", "--stdin", self._pod, f"--container={CONTAINER}", "--", *SH)

    def _choose(self, failed: list[str]) -> str:
        pods = pods_among(self._kubectl.get("pods", f"--selector={ACCESS_LABEL}={access(self._settings)}"))
        usable = [pod for pod in pods if pod.can_be_entered and pod.name not in failed]
        helpers = [pod for pod in usable if LAUNCH_LABEL not in pod.labels]
        # Jobs often end together, so the last try is not left to one of them.
        jobs = [pod for pod in usable if LAUNCH_LABEL in pod.labels and len(failed) < _TRIES - 1]
        return (jobs or helpers or [start_helper(self._settings, self._kubectl)])[0].name
