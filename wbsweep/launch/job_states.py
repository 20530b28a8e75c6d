"""Asking the targets after a launch's jobs, and telling the agents which have ended."""

import contextlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from wbsweep.agent.ledger import AgentLog
from wbsweep.errors import WbsweepError
from wbsweep.launch.handle import Launch
from wbsweep.targets.base import Job, JobState, Target


@dataclass(frozen=True)
class JobStatus:
    job: Job
    target: Target
    state: JobState
    agent: AgentLog | None  # the latest

    @property
    def name(self) -> str:
        return self.job.name

    @property
    def has_left(self) -> bool:
        """Its agent has, for good. The target may not know yet."""
        return self.agent is not None and self.agent.left and not self.agent.preempted

    @property
    def is_waiting(self) -> bool:
        """A target may be slow to report that a job has started."""
        return self.state.phase == "queued" and not (self.agent and self.agent.alive)

    @property
    def active(self) -> bool:
        return not self.state.over and not (self.state.phase == "unknown" and self.has_left)


def job_states(launch: Launch, locked: bool = False, gone: Collection[str] = ()) -> list[JobStatus]:
    """Also refreshes the ledger.

    Under the folder's lock nobody is submitting, so a job that the target does not have never will run.
    `gone` names jobs that the user vouches have ended.
    """
    launch.reload()
    folder = launch.folder
    folder.ledger.refresh_orders()
    jobs = recorded_jobs(launch)
    states = {
        name: JobState("ended", end.detail, end.failed, end.reason)
        for name, end in folder.ledger.ended_jobs.items()
    }
    unsettled = [(job, target) for job, target in jobs if job.name not in states]
    is_submitting = any(job.id is None for job, _ in unsettled) and folder.is_locked_by_another()
    for target, its_jobs in by_target(unsettled):
        states.update(target.states(its_jobs))
    for job, _ in unsettled:
        if job.name in gone and states[job.name].phase == "unknown":
            states[job.name] = JobState("ended", "taken to be gone")
        elif is_submitting and states[job.name].phase == "absent":
            states[job.name] = JobState("queued", "being submitted")
    # Read after the states, so that the last words of a job that has ended are in it.
    ledger = launch.refresh()
    final = ("ended", "absent") if locked else ("ended",)
    _settle(launch, [(job, target) for job, target in unsettled if states[job.name].phase in final], states)
    agents = {agent.job: agent for agent in sorted(ledger.agents.values(), key=lambda agent: agent.started)}
    return [JobStatus(job, target, states[job.name], agents.get(job.name)) for job, target in jobs]


def recorded_jobs(launch: Launch) -> list[tuple[Job, Target]]:
    return [
        (Job(name, id), launch.target(batch.overrides))
        for batch in launch.record.batches
        for name, id in batch.jobs.items()
    ]


def by_target(jobs: Iterable[tuple[Job, Target]]) -> Iterator[tuple[Target, list[Job]]]:
    grouped: dict[Target, list[Job]] = {}
    for job, target in jobs:
        grouped.setdefault(target, []).append(job)
    return iter(grouped.items())


def _settle(launch: Launch, ended: list[tuple[Job, Target]], states: dict[str, JobState]) -> None:
    events = [
        {"event": "ended", "job": job.name, "reason": state.reason, "failed": state.failed}
        | {"detail": "not submitted" if state.phase == "absent" else state.detail}
        for job, state in ((job, states[job.name]) for job, _ in ended)
    ]
    for event in events:
        launch.folder.ledger.apply(event)
    for target, jobs in by_target(ended):
        target.release(jobs)
    # With a full disk or no network, `status` must still answer; the next command then writes this.
    with contextlib.suppress(OSError, WbsweepError):
        launch.folder.order(events)
