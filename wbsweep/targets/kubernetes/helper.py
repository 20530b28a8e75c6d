"""A small pod with the jobs' image and volume, which leaves soon after its last use."""

import time

from wbsweep.config.settings import Settings
from wbsweep.errors import WbsweepError
from wbsweep.targets.kubernetes.kubectl import Kubectl, Object
from wbsweep.targets.kubernetes.manifests import ACCESS_LABEL
from wbsweep.targets.kubernetes.pod_spec import access, helper_pod
from wbsweep.targets.kubernetes.pods import OWNER_LABEL, Events, Pod, pods_among

IN_USE = "/dev/shm/.wbsweep-in-use"
_IDLE_S = 30
_LONGEST_LIFE_S = 6 * 3600  # also of a helper that never starts, and whose command was killed
_QUEUE_LABELS = ("kueue.x-k8s.io/", "runai/", "kai.scheduler/")  # a helper must not wait behind jobs
_STAY_WHILE_IN_USE = f"""\
trap exit TERM; idle=0
while [ $idle -lt {_IDLE_S} ]; do
  sleep 1; idle=$((idle + 1)); set -- /proc/[0-9]*
  if [ $# -gt 1 ] || [ -e {IN_USE} ]; then idle=0; rm -f {IN_USE}; fi
done"""


class NoHelper(WbsweepError):
    """The cluster has said why it cannot start."""


def start_helper(settings: Settings, kubectl: Kubectl, pull_policy: str | None = None) -> Pod:
    """A pull policy in the user's patch has the last word."""
    job = kubectl.create_job(_job(settings, pull_policy))
    try:
        return _wait_for_pod(kubectl, job, settings.kubernetes.helper_timeout)
    except BaseException:
        kubectl.delete("job", [job["metadata"]["name"]])
        raise


def _job(settings: Settings, pull_policy: str | None) -> Object:
    """A Job, because only that removes itself."""
    section, pod = settings.kubernetes, helper_pod(settings)
    (container,) = pod["containers"]
    container["command"] = ["sh", "-c", _STAY_WHILE_IN_USE]
    if pull_policy:
        container.setdefault("imagePullPolicy", pull_policy)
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


def _wait_for_pod(kubectl: Kubectl, job: Object, limit_s: float) -> Pod:
    started, selector = time.monotonic(), f"--selector={OWNER_LABEL}={job['metadata']['name']}"
    while True:
        time.sleep(min(0.3 + (time.monotonic() - started) / 10, 3))
        pod = next(iter(pods_among(kubectl.get("pods", selector))), None)
        if pod and pod.is_running:
            return pod
        events = Events(kubectl)
        if pod:
            why = pod.how_it_ended()[0] or "it has ended" if pod.has_ended else pod.obstacle
        else:
            why = events.why_no_pod(job)
        if why:
            raise NoHelper(f"The helper pod did not start: {why}")
        if time.monotonic() - started > limit_s:
            raise WbsweepError(
                f"The helper pod did not start: {pod.why_waiting(events) if pod else 'its Job has no pod'}",
                f"It was given {limit_s:g} s; `kubernetes.helper_timeout` changes that.",
            )
