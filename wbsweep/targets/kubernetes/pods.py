"""What a pod's status means, in words for users."""

import time
from calendar import timegm
from functools import cached_property

from wbsweep.agent.ledger import Reason
from wbsweep.targets.kubernetes.kubectl import Kubectl, KubectlError, Object
from wbsweep.targets.kubernetes.pod_spec import CONTAINER

OWNER_LABEL = "batch.kubernetes.io/job-name"
_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
_LATE_S = 15
_ORDINARY_WAITS = (None, "ContainerCreating", "PodInitializing")


class Events:
    """They are all that tells why a Job gets no pod, or a pod no volume. Asked for only when needed."""

    def __init__(self, kubectl: Kubectl) -> None:
        self._kubectl = kubectl

    def latest(self, subject: Object) -> Object:
        return self._by_subject.get(subject["metadata"]["uid"], {})

    def why_no_pod(self, job: Object) -> str:
        event = self.latest(job)
        return event.get("message", "no pod yet") if event.get("reason") == "FailedCreate" else ""

    @cached_property
    def _by_subject(self) -> dict[str, Object]:
        try:
            events = self._kubectl.get("events")
        except KubectlError:  # not everyone may read them
            return {}
        events.sort(key=lambda event: event.get("lastTimestamp") or event.get("eventTime") or "")
        return {event["involvedObject"].get("uid"): event for event in events}


class Pod:
    def __init__(self, data: Object) -> None:
        self._data, self._status = data, data["status"]
        self.name: str = data["metadata"]["name"]
        self.labels: dict[str, str] = data["metadata"]["labels"]
        self.node: str = data["spec"].get("nodeName", "")
        self.is_being_deleted = "deletionTimestamp" in data["metadata"]
        self.has_ended = self._status["phase"] in ("Succeeded", "Failed")
        self.has_failed = self._status["phase"] == "Failed"
        self._containers = [
            *self._status.get("initContainerStatuses", []),
            *self._status.get("containerStatuses", []),
        ]
        own: Object = next((each for each in self._containers if each["name"] == CONTAINER), {})
        self.image_id: str = own.get("imageID", "")
        self._state: Object = own.get("state", {})
        self.is_running = "running" in self._state and not self.has_ended
        self.has_started = "running" in self._state or "terminated" in self._state

    @property
    def can_be_entered(self) -> bool:
        """On a node that has gone silent, a pod is still running but no longer ready."""
        return self.is_running and not self.is_being_deleted and not self._condition("Ready", "False")

    @property
    def is_overdue(self) -> bool:
        """Only its node can say that a deleted pod has ended. The timestamp is when it was to be killed."""
        deadline = self._data["metadata"].get("deletionTimestamp")
        return (
            bool(deadline) and time.time() > timegm(time.strptime(deadline, "%Y-%m-%dT%H:%M:%SZ")) + _LATE_S
        )

    @property
    def obstacle(self) -> str:
        """Why it cannot start, if waiting is unlikely to help."""
        for container in self._containers:
            waiting = container.get("state", {}).get("waiting", {})
            said = waiting.get("message") or waiting.get("reason")
            if waiting.get("reason") in _PULL_FAILURES:
                return f"cannot pull the image: {said}; check `image` and `kubernetes.pull_secrets`"
            if waiting.get("reason") not in _ORDINARY_WAITS:
                return f"cannot start: {said}"
        return ""

    def why_waiting(self, events: Events) -> str:
        if unscheduled := self._condition("PodScheduled", "False"):
            # The scheduler goes on to say, for each node, that preempting other pods would not help.
            return f"no node for it yet: {unscheduled.get('message', '').partition('. ')[0]}"
        return self.obstacle or events.latest(self._data).get("message") or "starting"

    def how_it_ended(self) -> tuple[str, Reason]:
        end = self._state.get("terminated", {})
        # Under cgroup v1, a pod that outlived a greedy trial is marked too.
        if end.get("reason") == "OOMKilled" and end["exitCode"] > 128:
            # A webhook may have put a container of its own first.
            (own,) = (each for each in self._data["spec"]["containers"] if each["name"] == CONTAINER)
            limit = own.get("resources", {}).get("limits", {}).get("memory")
            where = f"at its limit of {limit}" if limit else "on its node"
            return f"out of memory {where}; raise `kubernetes.memory`", "out of host memory"
        if disruption := self._condition("DisruptionTarget", "True"):
            return f"evicted: {disruption.get('message') or disruption.get('reason')}", "preempted"
        if not self.has_failed:
            return "", "lost"
        said = (
            self._status.get("message")
            or end.get("message")
            or f"exit status {end.get('exitCode', 'unknown')}"
        )
        return said.strip(), "lost"

    def _condition(self, kind: str, status: str) -> Object:
        conditions = self._status.get("conditions", [])
        return next((each for each in conditions if (each["type"], each["status"]) == (kind, status)), {})


def pods_among(objects: list[Object]) -> list[Pod]:
    """The oldest first."""
    by_age = sorted(objects, key=lambda each: each["metadata"]["creationTimestamp"])
    return [Pod(each) for each in by_age if each["kind"] == "Pod"]
