"""More jobs for a launch that exists: `resume` for what is not done, `add` for more hands."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from wbsweep.agent.journal import Event
from wbsweep.agent.ledger import INTERRUPTIONS
from wbsweep.controllers.wandb.sweeps import resume_sweep
from wbsweep.errors import Refusal
from wbsweep.launch.handle import Launch
from wbsweep.launch.job_states import job_states
from wbsweep.launch.jobs import JobPlan, jobs_for, plan_jobs
from wbsweep.launch.relaunch import pin_again
from wbsweep.launch.stop import find_job
from wbsweep.launch.submit import host_controller, submit
from wbsweep.launch.survey import Survey, survey, surveyed
from wbsweep.launch.trials import unplanned
from wbsweep.launch.wandb_runs import account_of
from wbsweep.snapshot.archive import archive
from wbsweep.store.code import GIT_CREDENTIALS
from wbsweep.store.trial import Trial
from wbsweep.wording import plural


@dataclass(frozen=True)
class Scope:
    """Which trials run again, besides the pending, interrupted and lost ones."""

    failed: bool = False
    restart_running: bool = False
    all: bool = False


def resume(
    launch: Launch, scope: Scope, overrides: dict[str, Any], gone: Collection[str] = ()
) -> Iterator[str]:
    launch.require_folder()
    if not launch.has_journals and scope != Scope():
        raise Refusal("A launch with no journals cannot run a trial again.", "Use `wbsweep relaunch`.")
    with launch.folder.lock():
        vouched = [find_job(job_states(launch), name).name for name in gone]
        found = surveyed(launch, job_states(launch, locked=True, gone=vouched))
        again = {trial.id: orders for trial in found.trials if (orders := _run_again(trial, scope))}
        ledger = launch.folder.ledger
        live = sum(job.active and job.name not in ledger.dismissed and not job.has_left for job in found.jobs)
        to_choose = unplanned(launch, len(found.trials))
        work = None if to_choose is None else to_choose + len({*again, *_pending(found)})
        running = sum(trial.state == "running" and trial.id not in again for trial in found.trials)
        count = jobs_for(launch.target(overrides), work and work + min(running, live), live)
        plan = _plan(launch, count, overrides)
        launch.folder.order(
            [*(order for orders in again.values() for order in orders), *_missing(found, live)]
        )
        for job in found.jobs:
            if job.active and job.state.phase == "unknown":
                yield f"Job {job.name} may still run ({job.state.detail}). If not: resume --gone {job.name}"
        if work == 0:
            failed = found.counts["failed"]
            yield "Nothing is left to start." + (
                f" --failed runs the {failed:,} that failed." if failed else ""
            )
        elif work:
            yield f"{plural(work, 'trial')} to run, at commit {launch.record.code.commit[:10]}."
        if count:
            yield from _submit_more(launch, plan)
            launch.folder.order(
                [{"event": "replaced", "jobs": [job.name for job in found.jobs if not job.active]}]
            )
        elif live:
            yield f"Still at work: {plural(live, 'job')}. `wbsweep add` starts more."
            host_controller(launch, plan)


def add(launch: Launch, overrides: dict[str, Any]) -> Iterator[str]:
    launch.require_folder()
    with launch.folder.lock():
        found = survey(launch, locked=True)
        if not found.counts["pending"] and unplanned(launch, len(found.trials)) == 0:
            raise Refusal(
                f"{launch.id} has no pending trial.", "`wbsweep resume` runs interrupted ones again."
            )
        plan = _plan(launch, overrides["num_machines"], overrides)
        launch.folder.order(_missing(found, sum(job.active for job in found.jobs)))
        yield from _submit_more(launch, plan)


def _pending(found: Survey) -> Iterator[str]:
    return (trial.id for trial in found.trials if trial.state == "pending")


def _run_again(trial: Trial, scope: Scope) -> list[Event]:
    """Orders that name the attempt they follow, so that giving them twice does no more than once."""
    was_cut_short = trial.state in ("running", "stopped") or trial.reason in INTERRUPTIONS
    afresh = scope.all or (scope.restart_running and was_cut_short)
    goes_on = trial.state == "stopped" or (trial.state == "failed" and (scope.failed or was_cut_short))
    if not trial.attempts or not (afresh or goes_on):
        return []
    halt = {"event": "halt", "trial": trial.id, "attempt": trial.attempts, "reason": "stopped"}
    again = {"event": "again", "trial": trial.id, "after": trial.attempts, "afresh": afresh}
    return [halt, again] if trial.state == "running" else [again]


def _missing(found: Survey, live: int) -> list[Event]:
    """The server never hands out a grid point a second time, so we plan the rest of its grid ourselves."""
    launch = found.launch
    is_ours_to_plan = launch.record.wandb_sweep and launch.sweep.method == "grid" and launch.has_journals
    if live or not is_ours_to_plan or not launch.folder.ledger.agents or launch.folder.ledger.sealed:
        return []
    unseen = (trial for trial in found.trials if not trial.attempts)
    return [
        *({"event": "plan", "trial": trial.id, "params": trial.params} for trial in unseen),
        {"event": "seal"},
    ]


def _plan(launch: Launch, count: int, overrides: dict[str, Any]) -> JobPlan:
    ours, theirs = launch.folder.mirror, launch.target(overrides).mirror
    if (type(ours), ours.root) != (type(theirs), theirs.root):
        raise Refusal(
            f"Jobs on {launch.target(overrides).settings.target} would not see the folder of {launch.id}.",
            "Add jobs on a target that shares it, or launch again there with --reuse.",
        )
    if not count:
        return plan_jobs(launch, 0, None, None, overrides, dry_run=True)
    credentials = os.environ.get(GIT_CREDENTIALS)
    if launch.record.code.clone_url and not credentials:
        credentials = pin_again(launch).credentials
    return plan_jobs(launch, count, account_of(launch), credentials, overrides)


def _submit_more(launch: Launch, plan: JobPlan) -> Iterator[str]:
    folder, ledger = launch.folder, launch.folder.ledger
    yield from plan.target.provision()
    _restore_snapshot(launch)
    (folder.runs_dir / folder.paths.cleaned).unlink(missing_ok=True)
    may_be_stopped = ledger.dismissed and not ledger.sealed
    if may_be_stopped and launch.record.wandb_sweep and plan.account:
        resume_sweep(plan.account, launch.record.wandb_sweep)
    yield from submit(launch, plan)


def _restore_snapshot(launch: Launch) -> None:
    """`clean` may have removed it."""
    runs_dir, code = launch.folder.runs_dir, launch.record.code
    if not code.archive_sha256 or (runs_dir / code.archive).exists():
        return
    if archive(launch.root, pin_again(launch), runs_dir, launch.settings).archive != code.archive:
        raise Refusal(
            f"The snapshot of {launch.id} cannot be made again as it was.", "Use `wbsweep relaunch`."
        )
