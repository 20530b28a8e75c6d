"""Reaching the volume: through a running job's pod, or else through a small helper that soon leaves."""

import contextlib
import re
import time
from collections.abc import Iterator
from typing import IO

from wbsweep.config.settings import Settings
from wbsweep.errors import WbsweepError
from wbsweep.targets.kubernetes.kubectl import Kubectl, Object
from wbsweep.targets.kubernetes.manifests import ACCESS_LABEL, LAUNCH_LABEL
from wbsweep.targets.kubernetes.pod_spec import CONTAINER, access, helper_pod
from wbsweep.targets.kubernetes.pods import Events, Pod, pods_among
from wbsweep.targets.shell import SH, Feed, Shell, ShellError

_IDLE_S = 30
_LONGEST_LIFE_S = 6 * 3600  # also of a helper that never starts, and whose command was killed
_CHOOSE_EVERY_S = 20  # so that a helper is let go once a job runs
_TRIES = 3
_NOT_THE_PODS_FAULT = re.compile(r"Forbidden|command terminated with exit code [12]$")
_QUEUE_LABELS = ("kueue.x-k8s.io/", "runai/", "kai.scheduler/")  # a helper must not wait behind jobs
_IN_USE = "/dev/shm/.wbsweep-in-use"
_STAY_WHILE_IN_USE = f"""\
trap exit TERM; idle=0
while [ $idle -lt {_IDLE_S} ]; do
  sleep 1; idle=$((idle + 1)); set -- /proc/[0-9]*
  if [ $# -gt 1 ] || [ -e {_IN_USE} ]; then idle=0; rm -f {_IN_USE}; fi
done"""


def helper_job(settings: Settings) -> Object:
    """A Job, because only that removes itself."""
    section, pod = settings.kubernetes, helper_pod(settings)
    pod["containers"][0]["command"] = ["sh", "-c", _STAY_WHILE_IN_USE]
    labels = {name: value for name, value in section.labels.items() if not name.startswith(_QUEUE_LABELS)}
    labels[ACCESS_LABEL] = access(settings)
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"generateName": "wbsweep-helper-", "labels": labels},
        "spec": {
            "backoffLimit": 0,
            "activeDeadlineSeconds": _LONGEST_LIFE_S,
            "ttlSecondsAfterFinished": 5,
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    }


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
                    file = stack.enter_context(super().output(f"true >{_IN_USE}\n{script}", feed))
                    break
                except ShellError as error:
                    failed.append(self._pod)
                    if len(failed) == _TRIES or _NOT_THE_PODS_FAULT.search(error.said):
                        raise
            yield file

    def _exec(self) -> list[str]:
        return self._kubectl.command("exec", "--stdin", self._pod, f"--container={CONTAINER}", "--", *SH)

    def _choose(self, failed: list[str]) -> str:
        pods = self._pods(f"{ACCESS_LABEL}={access(self._settings)}")
        usable = [pod for pod in pods if pod.can_be_entered and pod.name not in failed]
        helpers = [pod for pod in usable if LAUNCH_LABEL not in pod.labels]
        # Jobs often end together, so the last try is not left to one of them.
        jobs = [pod for pod in usable if LAUNCH_LABEL in pod.labels and len(failed) < _TRIES - 1]
        return (jobs or helpers)[0].name if jobs or helpers else self._start_helper()

    def _start_helper(self) -> str:
        job = self._kubectl.create_job(helper_job(self._settings))
        try:
            return self._wait_for_pod(job)
        except BaseException:
            self._kubectl.delete("job", [job["metadata"]["name"]])
            raise

    def _wait_for_pod(self, job: Object) -> str:
        started, limit_s = time.monotonic(), self._settings.kubernetes.helper_timeout
        while True:
            time.sleep(min(0.3 + (time.monotonic() - started) / 10, 3))
            pod = next(iter(self._pods(f"batch.kubernetes.io/job-name={job['metadata']['name']}")), None)
            if pod and pod.is_running:
                return pod.name
            events = Events(self._kubectl)
            if pod:
                why = pod.how_it_ended()[0] or "it has ended" if pod.has_ended else pod.obstacle
            else:
                why = events.why_no_pod(job)
            mend = ""
            if not why and time.monotonic() - started > limit_s:
                why = pod.why_waiting(events) if pod else "its Job has no pod"
                mend = f"It was given {limit_s:g} s; `kubernetes.helper_timeout` changes that."
            if why:
                raise WbsweepError(f"The pod that is to reach {self.where} did not start: {why}", mend)

    def _pods(self, selector: str) -> list[Pod]:
        return pods_among(self._kubectl.get("pods", f"--selector={selector}"))
