"""A launch's Jobs and pods at one moment, and the state of each of its jobs."""

from collections import defaultdict
from functools import cache, cached_property

from wbsweep.targets.base import Job, JobState
from wbsweep.targets.kubernetes.kubectl import Kubectl, Object
from wbsweep.targets.kubernetes.manifests import LAUNCH_LABEL, object_name, short_id
from wbsweep.targets.kubernetes.pods import OWNER_LABEL, Events, Pod, pods_among

_INDEX_LABEL = "batch.kubernetes.io/job-completion-index"


def locate(launch: str, job: str) -> tuple[str, int]:
    """The name of its Job, and its index there."""
    batch, _, index = job.rpartition("-")
    return object_name(launch, batch), int(index)


def cancelled_mark(index: int) -> str:
    """The name of a Job's annotation for us, and of a file in its ConfigMap for start.sh."""
    return f"cancelled-{index}"


class Observed:
    def __init__(self, kubectl: Kubectl, launch: str) -> None:
        self._kubectl, self._launch, self._events = kubectl, launch, Events(kubectl)
        self._selector = f"--selector={LAUNCH_LABEL}={short_id(launch)}"
        found = kubectl.get("jobs,pods", self._selector)
        self.owners = {each["metadata"]["name"]: each for each in found if each["kind"] == "Job"}
        self.pods: dict[tuple[str, int], list[Pod]] = defaultdict(list)
        for pod in pods_among(found):
            if {OWNER_LABEL, _INDEX_LABEL} <= pod.labels.keys():  # others may copy a Job's labels
                self.pods[pod.labels[OWNER_LABEL], int(pod.labels[_INDEX_LABEL])].append(pod)

    def state(self, job: Job) -> JobState:
        name, index = locate(self._launch, job.name)
        # A launcher that died between its two requests left a Job whose pods can never start.
        if job.id is None and not self.pods_started(name, index) and name not in self._config_maps:
            return JobState("absent")
        pods = self.pods[name, index]
        last = pods[-1] if pods else None
        if self.is_over(name, index):
            return self._ended(name, index, last)
        if live := self.live_pods(name, index):
            pod = live[-1]
            if pod.is_overdue:
                return JobState("unknown", f"pod {pod.name} does not end, so its node {pod.node} may be lost")
            if not pod.has_started:
                return JobState("queued", pod.why_waiting(self._events))
            return JobState("running", f"pod {pod.name} on {pod.node}" + ", ending" * pod.is_being_deleted)
        if self.owners[name]["spec"].get("suspend"):
            return JobState("queued", "its Job is suspended, as it is until a queue admits it")
        if last and not last.has_failed:
            return JobState("running", f"pod {last.name} has ended")
        replacing = last and f"its last pod ended: {last.how_it_ended()[0]}"
        return JobState("queued", self._events.why_no_pod(self.owners[name]) or replacing or "no pod yet")

    def live_pods(self, name: str, index: int) -> list[Pod]:
        return [pod for pod in self.pods[name, index] if not pod.has_ended]

    def pods_started(self, name: str, index: int) -> list[Pod]:
        return [pod for pod in self.pods[name, index] if pod.has_started]

    def is_over(self, name: str, index: int) -> bool:
        live = self.live_pods(name, index)
        if self._is_cancelled(name, index):
            # The pods that the Job still makes for it leave at once.
            return not any(pod.is_being_deleted for pod in live)
        if live:
            return False
        if not (owner := self.owners.get(name)) or "deletionTimestamp" in owner["metadata"]:
            return True
        lists = (owner["status"].get(key, "") for key in ("completedIndexes", "failedIndexes"))
        return bool(_failure(owner)) or any(index in _indexes(text) for text in lists)

    def are_all_over_but(self, name: str, indexes: set[int]) -> bool:
        others = set(range(self.owners[name]["spec"]["completions"])) - indexes
        return all(self.is_over(name, index) for index in others)

    def _ended(self, name: str, index: int, last: Pod | None) -> JobState:
        owner = self.owners.get(name)
        if self._is_cancelled(name, index):
            return JobState("ended", "cancelled")
        if not owner or "deletionTimestamp" in owner["metadata"]:
            return JobState("ended", "its Job is gone")
        if index in _indexes(owner["status"].get("completedIndexes", "")):
            return JobState("ended")
        detail, reason = last.how_it_ended() if last else (_failure(owner), "lost")
        return JobState("ended", detail, True, reason)

    def _is_cancelled(self, name: str, index: int) -> bool:
        owner = self.owners.get(name)
        return owner is not None and cancelled_mark(index) in owner["metadata"].get("annotations", {})

    @cached_property
    def _config_maps(self) -> set[str]:
        return {each["metadata"]["name"] for each in self._kubectl.get("configmaps", self._selector)}


def _failure(owner: Object) -> str:
    """Why the whole Job has failed, if it has."""
    for condition in owner["status"].get("conditions", []):
        if (condition["type"], condition["status"]) == ("Failed", "True"):
            return condition.get("message") or "its Job failed"
    return ""


@cache
def _indexes(text: str) -> set[int]:
    """From a list such as "1,3-5"."""
    spans = (part.split("-") for part in text.split(",") if part)
    return {index for span in spans for index in range(int(span[0]), int(span[-1]) + 1)}
