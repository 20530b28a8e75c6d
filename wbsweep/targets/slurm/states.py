"""What Slurm and the launch folder say about jobs."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from shlex import quote

from wbsweep.agent.ledger import Reason
from wbsweep.targets.base import Job, JobState
from wbsweep.targets.shell import Shell
from wbsweep.targets.slurm.arrays import batch_of, index_of, job_named
from wbsweep.targets.slurm.login import sections
from wbsweep.targets.slurm.site import CLUSTER_NAME

_QUEUED = ("PENDING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD", "SPECIAL_EXIT")
_RUNNING = ("RUNNING", "CONFIGURING", "COMPLETING", "SUSPENDED", "STOPPED", "SIGNALING", "STAGE_OUT")
_ENDED: dict[str, Reason] = {
    **dict.fromkeys(("COMPLETED", "CANCELLED", "FAILED"), "lost"),
    **dict.fromkeys(("NODE_FAIL", "BOOT_FAIL"), "node failure"),
    **dict.fromkeys(("TIMEOUT", "DEADLINE"), "timeout"),
    "PREEMPTED": "preempted",
    "OUT_OF_MEMORY": "out of host memory",
}
_WHY_WAITING = {
    "Priority": "other jobs go first",
    "Resources": "no node is free",
    "BeginTime": "held for a moment after a requeue",
    "Dependency": "it waits for an earlier job",
    "JobArrayTaskLimit": "num_machines jobs run already",
    "PartitionTimeLimit": "its time limit is above the partition's",
}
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


@dataclass(frozen=True)
class Task:
    id: str
    state: str
    why: str
    node: str

    @property
    def is_live(self) -> bool:
        return self.state not in _ENDED


class Queue:
    """One look at the launch's jobs."""

    def __init__(
        self,
        shell: Shell,
        launch: str,
        folder: str,
        submissions: Mapping[str, Submission],
        jobs: Sequence[Job],
    ) -> None:
        self._shell, self._launch, self._folder, self._submissions = shell, launch, folder, submissions
        self._names = {job.id: job.name for job in jobs}  # for jobs that someone has renamed
        users = "".join({f",{each.user}" for each in submissions.values()})
        found = sections(
            shell,
            {
                # First: a job that had a log then, and is not in the queue after, has ended.
                "files": f"ls {quote(folder)} 2>/dev/null; true",
                "queue": f'squeue --all --array --noheader --states all --user "$UID"{users} '
                "--format '%i|%K|%T|%r|%N|%j'",
            },
        )
        self._files = set(found["files"].splitlines())
        self.tasks = self._by_job(line.split("|", 5) for line in found["queue"].splitlines())
        self.live_batches = {batch_of(name) for name in self.tasks if self.live(name)}

    def live(self, job: str) -> list[Task]:
        """More than one while a job that is ending has a successor."""
        return [task for task in self.tasks.get(job, []) if task.is_live]

    def states(self, jobs: Sequence[Job]) -> dict[str, JobState]:
        states = {job.name: state for job in jobs if (state := self._unless_over(job))}
        over = [job for job in jobs if job.name not in states]
        return states | (self._endings(over) if over else {})

    def _by_job(self, rows: Iterable[list[str]]) -> dict[str, list[Task]]:
        tasks: dict[str, list[Task]] = {}
        for id, number, state, why, node, name in (row for row in rows if len(row) == 6):
            if job := job_named(self._launch, name, number) or self._names.get(id):
                tasks.setdefault(job, []).append(Task(id, state, why, node))
        return {
            job: sorted(each, key=lambda task: int(task.id.partition("_")[0])) for job, each in tasks.items()
        }

    def _unless_over(self, job: Job) -> JobState | None:
        for task in self.live(job.name)[:1]:
            if task.state in _RUNNING:
                return JobState("running", task.node)
            if task.state in _QUEUED:
                plainly = _WHY_WAITING.get(task.why)
                return JobState(
                    "queued", f"{task.why}: {plainly}" if plainly else task.why.removeprefix("None")
                )
            return JobState("unknown", task.state)
        batch = batch_of(job.name)
        is_for_later = batch in self.live_batches and index_of(job.name) >= self._submissions[batch].submitted
        if is_for_later and not self._has_trace(job):
            return JobState("queued", "another job submits it when there is room")
        return None

    def _has_trace(self, job: Job) -> bool:
        return job.name in self.tasks or not self._files.isdisjoint([f"{job.name}.log", f"{job.name}.end"])

    def _endings(self, jobs: Sequence[Job]) -> dict[str, JobState]:
        found = sections(
            self._shell,
            {
                "here": f'echo "$({CLUSTER_NAME}) $UID"',
                "ends": f"cd {quote(self._folder)} && find . -name '*.end' -exec grep -H '' {{}} +; true",
                "logs": f"cd {quote(self._folder)} && find . -name '*.log'; true",
                "accounting": self._sacct() if any(map(self._ended_unseen, jobs)) else "true",
            },
        )
        ends = dict(line.removeprefix("./").split(".end:", 1) for line in found["ends"].splitlines())
        logs = {line.removeprefix("./").removesuffix(".log") for line in found["logs"].splitlines()}
        # Its lines are like squeue's, but that an id holds the task's number and a state may have a tail.
        rows = (line.split("|", 3) for line in found["accounting"].splitlines() if line.count("|") >= 3)
        accounted = self._by_job(
            [id, id.partition("_")[2], state.partition(" ")[0], "", node, name]
            for id, state, node, name in rows
        )
        states = {}
        for job in jobs:
            made = self._submissions.get(batch_of(job.name))
            task = next(reversed(self.tasks.get(job.name) or accounted.get(job.name, [])), None)
            if job.name not in self.tasks and made and found["here"] != f"{made.cluster} {made.user}":
                states[job.name] = JobState(
                    "unknown", f"user {made.user} has it on the cluster {made.cluster}"
                )
            elif not (job.id or task or self._has_trace(job)):
                states[job.name] = JobState("absent")
            else:
                states[job.name] = self._ending(task, ends.get(job.name), job.name in logs, bool(logs))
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
        return (
            f"sacct -XnP --starttime now-{minutes}minutes -o JobID,State,NodeList,JobName 2>/dev/null; true"
        )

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
        return JobState("ended", detail, True, _ENDED.get(state, "lost"))
