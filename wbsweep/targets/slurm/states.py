"""What Slurm and the launch folder say about jobs."""

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from shlex import quote

from wbsweep.targets.base import Job, JobState
from wbsweep.targets.slurm.arrays import batch_of, index_of
from wbsweep.targets.slurm.login import Login
from wbsweep.targets.slurm.squeue import ENDED, SACCT, SQUEUE, Task, array_of, read_listing

_QUEUED = ("PENDING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD", "SPECIAL_EXIT")
_RUNNING = (
    "RUNNING",
    "CONFIGURING",
    "COMPLETING",
    "SUSPENDED",
    "STOPPED",
    "SIGNALING",
    "STAGE_OUT",
    "RESIZING",
)
_WHY_WAITING = {
    "Priority": "other jobs go first",
    "Resources": "no node is free",
    "BeginTime": "held for a moment after a requeue",
    "Dependency": "it waits for an earlier job",
    "JobArrayTaskLimit": "num_machines jobs run already",
    "PartitionTimeLimit": "its time limit is above the partition's",
}
_SQUEUE_LAG_MIN = 3  # some sites answer it from a cache
_NO_LOG = (
    "It wrote no log, so the node may not see {}. Put runs_dir on a shared disk; `wbsweep doctor` tries it."
)


@dataclass(frozen=True)
class Submission:
    """Kept for each batch. A job that Slurm does not list has ended only if this is the Slurm that had it."""

    cluster: str
    user: str
    time: float
    submitted: int  # the jobs past these are submitted by the others
    secrets: str  # their folder


class Queue:
    """One look at the launch's jobs."""

    def __init__(
        self,
        login: Login,
        launch: str,
        folder: str,
        submissions: Mapping[str, Submission],
        jobs: Sequence[Job],
    ) -> None:
        self._login, self._launch, self._folder, self._submissions = login, launch, folder, submissions
        # With more than one user, or one twice, squeue fetches every job of the cluster.
        users = ",".join({each.user for each in submissions.values()}) or '"$UID"'
        found = login.ask_each(
            {
                # First: a job that had a log then, and is not in the queue after, has ended.
                "files": f"ls {quote(folder)} 2>/dev/null; true",
                "queue": f"{SQUEUE} --user={users}",
            }
        )
        self._files = set(found["files"].splitlines())
        self._listing = read_listing(found["queue"], launch, jobs)
        self.tasks = self._listing.tasks
        self.live_batches = {batch_of(name) for name in self.tasks if self.live(name)}
        if self._listing.unclear:
            self.live_batches.update(submissions)

    def live(self, job: str) -> list[Task]:
        """More than one while a job that is ending has a successor."""
        return [task for task in self.tasks.get(job, []) if task.is_live]

    def states(self, jobs: Sequence[Job]) -> dict[str, JobState]:
        states = {job.name: state for job in jobs if (state := self._unless_over(job))}
        over = [job for job in jobs if job.name not in states]
        return states | (self._endings(over) if over else {})

    def _unless_over(self, job: Job) -> JobState | None:
        for task in self.live(job.name)[:1]:
            if task.state in _RUNNING:
                return JobState("running", task.state.removeprefix("RUNNING"))
            if task.state in _QUEUED:
                plainly = _WHY_WAITING.get(task.why)
                return JobState(
                    "queued", f"{task.why}: {plainly}" if plainly else task.why.removeprefix("None")
                )
            return JobState("unknown", task.state)
        if self._listing.unclear:
            return JobState("unknown", f"squeue says: {self._listing.unclear[0]}")
        batch = batch_of(job.name)
        made = self._submissions.get(batch)
        is_for_later = made and batch in self.live_batches and index_of(job.name) >= made.submitted
        if is_for_later and not self._has_trace(job):
            return JobState("queued", "another job submits it when there is room")
        return None

    def _has_trace(self, job: Job) -> bool:
        return job.name in self.tasks or not self._files.isdisjoint([f"{job.name}.log", f"{job.name}.end"])

    def _endings(self, jobs: Sequence[Job]) -> dict[str, JobState]:
        find = f"cd {quote(self._folder)} && find ."
        found = self._login.ask_each(
            {
                "here": """echo "$(scontrol show config | sed -n 's/^ClusterName *= //p') $UID\"""",
                "ends": f"{find} -name '*.end' -exec grep -aH '' {{}} +; true",
                "logs": f"{find} -name '*.log'; true",
                "fresh": f"{find} -mmin -{_SQUEUE_LAG_MIN}; true",
                "accounting": self._sacct() if any(map(self._ended_unseen, jobs)) else "true",
            }
        )
        ends = dict(re.findall(r"(?m)^\./(.*?)\.end:(.*)", found["ends"]))
        logs = set(re.findall(r"(?m)^\./(.*)\.log$", found["logs"]))
        # Jobs that have just started, and batches just submitted of which squeue lacks an array.
        unlisted = {
            batch_of(job.name) for job in jobs if job.id and array_of(job.id) not in self._listing.arrays
        }
        too_new = set(re.findall(r"(?m)^\./(.*)\.runs$", found["fresh"]))
        too_new |= unlisted.intersection(re.findall(r"(?m)^\./(.*)\.slurm\.json$", found["fresh"]))
        accounted = read_listing(found["accounting"], self._launch, jobs).tasks
        states = {}
        for job in jobs:
            made = self._submissions.get(batch_of(job.name))
            task = next(reversed(self.tasks.get(job.name) or accounted.get(job.name, [])), None)
            if job.name not in self.tasks and made and found["here"] != f"{made.cluster} {made.user}":
                state = JobState("unknown", f"user {made.user} has it on the cluster {made.cluster}")
            elif (not task or task.is_live) and not too_new.isdisjoint([job.name, batch_of(job.name)]):
                state = JobState("unknown", "squeue does not list it yet")
            elif not (job.id or task or self._has_trace(job)):
                state = JobState("absent")
            else:
                state = self._ending(task, ends.get(job.name), job.name in logs, bool(logs))
            states[job.name] = state
        return states

    def _ended_unseen(self, job: Job) -> bool:
        """Whether only accounting can say how it ended."""
        has_run = job.id or f"{job.name}.log" in self._files
        return bool(has_run) and job.name not in self.tasks and f"{job.name}.end" not in self._files

    def _sacct(self) -> str:
        # From this machine's clock only a length of time is taken.
        minutes = (
            int(time.time() - min((each.time for each in self._submissions.values()), default=0)) // 60 + 60
        )
        return f"timeout 20 {SACCT} --starttime=now-{minutes}minutes 2>/dev/null; true"

    def _ending(self, task: Task | None, end: str | None, has_log: bool, any_has_log: bool) -> JobState:
        status, _, why = (end or "").partition(" ")
        state = task.state if task and not task.is_live else ""  # accounting may lag
        if state == "CANCELLED" or (not state and end is None and not has_log and any_has_log):
            return JobState("ended", "cancelled")
        if end is not None and state in ("", "COMPLETED", "FAILED"):
            return JobState("ended", why or f"exit status {status}" * (status != "0"), status != "0")
        if state == "COMPLETED":
            return JobState("ended")
        detail = f"{state} on {task.node}." if task and state else "Slurm no longer has it."
        if not has_log and state in ("", "FAILED"):
            detail += " " + _NO_LOG.format(self._folder)
        return JobState("ended", detail, True, ENDED.get(state, "lost"))
