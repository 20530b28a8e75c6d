"""Submitting jobs, so that none ever runs unrecorded."""

import subprocess
import sys
import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from datetime import datetime

from wbsweep.config.sweep_file import for_wandb
from wbsweep.controllers.wandb.sweeps import create_sweep
from wbsweep.errors import WbsweepError
from wbsweep.history.record import BatchRecord
from wbsweep.launch.handle import Launch
from wbsweep.launch.job_states import job_states
from wbsweep.launch.jobs import JobPlan, batch_files, make_batch
from wbsweep.launch.variables import jupyter_token
from wbsweep.targets.base import Batch, Job
from wbsweep.wording import plural


def submit(launch: Launch, plan: JobPlan, smoke_test: bool = False) -> Iterator[str]:
    count = plan.needs.jobs
    if not count:
        return
    if not smoke_test:
        yield from _submit_batch(launch, plan, make_batch(launch, plan, count))
        return
    first = yield from _submit_batch(launch, plan, replace(make_batch(launch, plan, 1), smoke_test=True))
    if count == 1:
        return
    if not plan.target.has_queue:
        yield "Waiting for the smoke test."
        if not _passes_smoke_test(launch, plan):
            return
        yield "The smoke test passed."
    with launch.folder.lock():
        if not launch.refresh().dismissed:  # `stop` may have come in between
            rest = replace(
                make_batch(launch, plan, count - 1), after=first if plan.target.has_queue else None
            )
            yield from _submit_batch(launch, plan, rest)


def host_controller(launch: Launch, plan: JobPlan) -> None:
    """For jobs that cannot start the controller process themselves. A second one waits for the lease."""
    if plan.needs.controller_process and "controller_command" not in plan.placement.spec:
        root = launch.folder.runs_dir / launch.id
        with open(root / "controller.log", "ab") as log:
            command = [sys.executable, "-m", "wbsweep.controllers.local", str(root), *launch.jobs]
            subprocess.Popen(
                command, cwd=root, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )


def _submit_batch(launch: Launch, plan: JobPlan, batch: Batch) -> Generator[str, None, Job]:
    """Returns the batch's first job."""
    folder, target = launch.folder, plan.target
    if "JUPYTER_TOKEN" in batch.variables:
        batch = replace(batch, variables={**batch.variables, "JUPYTER_TOKEN": jupyter_token()})
    with folder.lock():
        launch.reload()
        plan.agent.write(folder.runs_dir)
        folder.mirror.push([plan.agent.path, *([batch.code.archive] if batch.code.archive_sha256 else [])])
        if plan.needs.controller == "wandb" and not launch.record.wandb_sweep:
            yield from _create_sweep(launch, plan)
        folder.write(batch_files(launch, plan, batch))
        jobs: dict[str, str | None] = dict.fromkeys(batch.jobs)
        name = target.settings.target or "local"
        record = BatchRecord(
            batch.name, datetime.now().astimezone(), name, jobs, tuple(target.render(batch)), plan.overrides
        )
        launch.keep_batch(record)
        launch.jobs_submitted += batch.jobs
        host_controller(launch, plan)
        try:
            for submitted in target.submit(batch):
                jobs.update((job.name, job.id) for job in submitted)
                launch.keep_batch(record)
        except WbsweepError as error:
            # By now something has changed, so it is no refusal any more.
            started = sum(id is not None for id in jobs.values())
            then = f"Submitted {started} of {len(jobs)} jobs; `wbsweep resume {launch.id}` goes on."
            raise WbsweepError(error.cause, f"{error.mend}\n{then}".strip()) from error
    yield f"Submitted {plural(len(jobs), 'job')} to {name}."
    return Job(batch.jobs[0], jobs[batch.jobs[0]])


def _create_sweep(launch: Launch, plan: JobPlan) -> Iterator[str]:
    sweep = launch.sweep
    assert plan.account
    config = for_wandb(replace(sweep, command=launch.manifest.command))
    created = create_sweep(plan.account, config, sweep.entity or "", sweep.project or "")
    launch.update(wandb_sweep=created.path, wandb_url=created.url)
    yield from (f"W&B warns: {warning}" for warning in created.warnings)
    yield f"Created the W&B sweep {created.url}"


def _passes_smoke_test(launch: Launch, plan: JobPlan) -> bool:
    while True:
        is_active = any(job.active for job in job_states(launch))
        ledger = launch.folder.ledger
        if ledger.smoke_test_passed or not is_active:
            return ledger.smoke_test_passed
        time.sleep(plan.target.poll_s)
