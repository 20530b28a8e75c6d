"""Ending a launch's jobs, and only those."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence

from wbsweep.controllers.wandb.sweeps import stop_sweep
from wbsweep.errors import Refusal, WbsweepError
from wbsweep.launch.handle import Launch
from wbsweep.launch.job_states import JobStatus, by_target, job_states, recorded_jobs
from wbsweep.launch.survey import survey
from wbsweep.launch.wandb_runs import account_of
from wbsweep.targets.base import Job, Target
from wbsweep.wording import plural

# Both count from the end of the grace period.
_KILL_AFTER_S = 15
_PATIENCE_S = 90


def find_job(jobs: Sequence[JobStatus], name: str) -> JobStatus:
    """By our name for it or by the target's id."""
    exact = [job for job in jobs if name in (job.name, job.job.id)]
    matches = exact or [job for job in jobs if (job.job.id or "").startswith(name)]
    if len(matches) != 1:
        raise Refusal(
            f"This launch has no job {name}.", f"Its jobs: {', '.join(job.name for job in jobs[:20])}."
        )
    return matches[0]


def stop(launch: Launch, names: Sequence[str] = (), drain: bool = False, wait: bool = False) -> Iterator[str]:
    """With `drain` and no `wait`, it returns while the running trials finish."""
    launch.require_folder()
    if drain and not launch.folder.mirror.is_shared:
        raise Refusal("Jobs that share no folder cannot be told to drain.", "Stop them without --drain.")
    with launch.folder.lock():
        try:
            jobs = job_states(launch, locked=True)
        except WbsweepError:
            if not (drain or names):  # the launch folder may be out of reach while the scheduler is not
                ended = launch.folder.ledger.ended_jobs
                _cancel((job, target) for job, target in recorded_jobs(launch) if job.name not in ended)
            raise
        chosen = [job for job in ([find_job(jobs, name) for name in names] or jobs) if job.active]
        to_cancel = [job for job in chosen if not drain or job.is_waiting]
        try:
            if chosen:
                # First, so that the agents take the signal for a stop and not for a preemption.
                launch.folder.order([{"event": "stop", "jobs": [job.name for job in chosen], "drain": drain}])
        finally:
            _cancel((job.job, job.target) for job in to_cancel)
    count = plural(len(chosen), "job")
    yield "No job is running." if not chosen else f"Draining {count}." if drain else f"Stopping {count}."
    try:
        if not names and (sweep := launch.record.wandb_sweep) and (account := account_of(launch)):
            stop_sweep(account, sweep)
            yield f"Stopped the W&B sweep {sweep}."
    except WbsweepError as error:
        _confirm(launch, to_cancel, launch.settings.grace)
        raise WbsweepError(error.cause, error.mend) from None
    if chosen and (wait or not drain):
        _confirm(launch, chosen, math.inf if drain else launch.settings.grace)
        yield f"{count} ended."


def _cancel(jobs: Iterable[tuple[Job, Target]]) -> None:
    for target, its_jobs in by_target(jobs):
        target.cancel(its_jobs)


def _confirm(launch: Launch, jobs: Sequence[JobStatus], grace_s: float) -> None:
    names, grace_ends = {job.name for job in jobs}, time.monotonic() + grace_s
    while left := [job for job in job_states(launch) if job.name in names and job.active]:
        if time.monotonic() > grace_ends + _KILL_AFTER_S:
            for target, its_jobs in by_target((job.job, job.target) for job in left):
                target.kill(its_jobs)
        if time.monotonic() > grace_ends + _PATIENCE_S:
            raise WbsweepError(
                "Not ended yet: "
                + ", ".join(f"{job.name} ({job.state.detail or job.state.phase})" for job in left),
                f"Run `wbsweep stop {launch.id}` again in a while.",
            )
        time.sleep(min(2, *(job.target.poll_s for job in left)))
    if launch.has_journals:
        survey(launch)  # which keeps the results, if the launch has ended
