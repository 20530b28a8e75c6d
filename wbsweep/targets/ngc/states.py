"""What NGC says of a job, in our words."""

from wbsweep.targets.base import JobState
from wbsweep.targets.ngc.replies import NgcJob

_WAITING = {
    *("CREATED", "QUEUED", "STARTING", "PREEMPTED", "PREEMPTED_BY_ADMIN", "PENDING_STORAGE_CREATION"),
    *("REQUESTING_RESOURCE", "RESOURCE_GRANTED", "RESOURCE_CONSUMPTION_REQUEST_IN_PROGRESS"),
}
_RUNNING = {"RUNNING", "PENDING_TERMINATION"}
_ENDED_WELL = {"FINISHED_SUCCESS", "KILLED_BY_USER", "CANCELED"}
_CUT_OFF = {"FAILED_RUN_LIMIT_EXCEEDED", "KILLED_BY_ADMIN", "KILLED_BY_SYSTEM"}
# UNKNOWN is a state of NGC's own, which its client counts as terminal.
_FAILED = {
    *("FAILED", "TASK_LOST", "UNKNOWN", "INFINITY_POOL_MISSING", "RESOURCE_RELEASED", "IM_INTERNAL_ERROR"),
    *("RESOURCE_GRANT_DENIED", "RESOURCE_LIMIT_EXCEEDED"),
}


def state_of(job: NgcJob) -> JobState:
    status, details = job.job_status.status, job.job_status.status_details
    detail = f"{status}: {details}" if details else status
    if status in _WAITING:
        return JobState("queued", detail)
    if status in _RUNNING:
        return JobState("running", detail)
    if status in _CUT_OFF:
        return JobState("ended", detail, failed=True, reason="preempted")
    if status in _ENDED_WELL or status in _FAILED:
        return JobState("ended", detail, failed=status in _FAILED)
    return JobState("unknown", detail)
