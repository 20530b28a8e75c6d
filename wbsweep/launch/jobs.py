"""The jobs that a launch, `add` or `resume` is about to submit. Nothing here has a side effect."""

import json
import math
import os
import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from wbsweep.agent.python_command import python_arguments
from wbsweep.agent.spec import JobSpec
from wbsweep.config.settings import Settings
from wbsweep.config.space import swept, trial_count
from wbsweep.controllers.local.hyperband import rungs
from wbsweep.controllers.local.plan import needs_process
from wbsweep.controllers.wandb.account import Account
from wbsweep.errors import Refusal
from wbsweep.history.folder import ID_CHARACTERS
from wbsweep.launch.handle import Launch
from wbsweep.launch.job_script import check_job_template, check_setup, job_script, services_for_agent
from wbsweep.launch.variables import LOGIN, job_variables, secret_names
from wbsweep.store.agent_zip import AgentZip
from wbsweep.store.code import GIT_CREDENTIALS
from wbsweep.targets.base import Batch, Needs, Placement, Target
from wbsweep.targets.gpus import trials_on_one_gpu

MAX_PARALLEL = 512
MAX_JOBS = 20_000


@dataclass(frozen=True)
class JobPlan:
    target: Target
    needs: Needs
    placement: Placement
    parallel: int
    account: Account | None
    variables: dict[str, str] = field(repr=False)
    overrides: dict[str, Any]
    agent: AgentZip


def jobs_for(target: Target, trials: int | None, live: int = 0) -> int:
    """How many jobs to submit for so many trials, when some are at work already."""
    settings = target.settings
    if trials is None:
        return max(settings.num_machines - live, 0)
    useful = math.ceil(trials / (settings.trials_per_job or 1))
    queued = target.has_queue and settings.trials_per_job
    return max((useful if queued else min(useful, settings.num_machines)) - live, 0)


def plan_jobs(
    launch: Launch,
    count: int,
    account: Account | None,
    credentials: str | None,
    overrides: dict[str, Any] | None = None,
    dry_run: bool = False,
) -> JobPlan:
    if count > MAX_JOBS:
        raise Refusal(
            f"{count:,} jobs are more than the limit of {MAX_JOBS:,}.", "Give each job more trials."
        )
    target = launch.target(overrides)
    settings = target.settings
    controller: Literal["wandb", "local"] = "wandb" if launch.record.controller == "wandb" else "local"
    variables = job_variables(settings, launch.sweep, account, credentials, target.on_this_machine)
    has_process = controller == "local" and bool(needs_process(launch.sweep, settings))
    needs = Needs(
        jobs=count,
        controller=controller,
        controller_process=has_process,
        secrets=secret_names(settings, variables),
        links=_links(launch),
        dry_run=dry_run,
        variables=tuple(variables),
        python=launch.manifest.python,
    )
    placement = target.check(needs)
    check_job_template(settings, (*settings.setup, *placement.setup))
    check_setup(settings, (*settings.setup, *placement.setup))
    _check_preload(settings, launch.manifest.command)
    parallel = _trials_at_once(settings, placement.num_gpus)
    return JobPlan(target, needs, placement, parallel, account, variables, overrides or {}, AgentZip())


def make_batch(launch: Launch, plan: JobPlan, count: int) -> Batch:
    name = secrets.choice(ID_CHARACTERS[:24]) + "".join(secrets.choice(ID_CHARACTERS) for _ in range(3))
    return Batch(
        name=name,
        jobs=tuple(f"{name}-{index}" for index in range(count)),
        script=plan.target.job_paths.script(name),
        code=launch.record.code,
        placement=plan.placement,
        image=plan.target.pinned_image(),
        links=plan.needs.links,
        variables=plan.variables,
        secrets=plan.needs.secrets,
    )


def batch_files(launch: Launch, plan: JobPlan, batch: Batch) -> dict[str, bytes]:
    paths = launch.folder.paths
    return {
        paths.spec(batch.name): json.dumps(asdict(_spec(launch, plan, batch)), indent=1).encode(),
        paths.script(batch.name): os.fsencode(job_script(plan.target, batch, plan.agent.path)),
    }


def _links(launch: Launch) -> dict[str, str]:
    """The repository may have been moved since."""
    then, links = launch.manifest.checkout, launch.manifest.links
    return {
        name: f"{launch.root}{path[len(then) :]}" if path.startswith(f"{then}/") else path
        for name, path in links.items()
    }


def _check_preload(settings: Settings, command: Sequence[str]) -> None:
    for name in settings.preload:
        if not all(part.isidentifier() for part in name.split(".")):
            raise Refusal(f"`{name}` is not the name of a module.", "Write, say, --preload torch wandb.")
    is_another_python = any(
        word.rpartition("/")[2].startswith("python") and word not in ("python", "python3", settings.python)
        for word in command[: 2 if command[0] in ("${env}", "/usr/bin/env") else 1]
    )
    if settings.preload and (python_arguments(command) is None or is_another_python):
        raise Refusal(
            f"--preload forks trials from a running Python, and cannot run `{' '.join(command)}`.",
            "The command must be `python SCRIPT ...` or `python -m MODULE ...`, in the trials' own Python.",
        )


def _trials_at_once(settings: Settings, num_gpus: int) -> int:
    share = settings.gpus_per_trial
    fits = num_gpus // math.ceil(share) if share >= 1 else num_gpus * trials_on_one_gpu(share)
    if share > 1 and share != int(share):
        raise Refusal(
            f"A trial cannot have {share:g} GPUs.", "Give --gpus-per-trial a whole number, or one below 1."
        )
    parallel = settings.parallel or fits or 1
    if num_gpus and parallel > fits:
        raise Refusal(
            f"{parallel} at once with {share:g} GPU for each trial do not fit a job's {num_gpus}.",
            "Raise --num-gpus, or let trials share a GPU with a --gpus-per-trial such as 0.5.",
        )
    if parallel > MAX_PARALLEL:
        raise Refusal(f"{parallel:,} trials at once in a job are more than the limit of {MAX_PARALLEL}.")
    return parallel


def _spec(launch: Launch, plan: JobPlan, batch: Batch) -> JobSpec:
    record, sweep, settings = launch.record, launch.sweep, plan.target.settings
    on_server = plan.needs.controller == "wandb"
    inherited = dict(os.environ) if plan.target.on_this_machine or plan.target.has_queue else {}
    spec = JobSpec(
        launch=launch.id,
        commit=record.code.commit,
        command=list(launch.manifest.command),
        program=sweep.program or "",
        workdir=settings.workdir,
        env={**_wandb_env(launch), **settings.env},
        hidden_env=[GIT_CREDENTIALS, *(() if plan.account else LOGIN)],
        secrets=list(secret_names(settings, {**inherited, **plan.variables})),
        links=dict(plan.needs.links),
        checkouts=list(dict.fromkeys([str(launch.root), launch.manifest.checkout])),
        services=services_for_agent(settings, plan.target.job_paths.script(batch.name)),
        preload=list(settings.preload),
        metric=sweep.metric.name if sweep.metric else None,
        maximize=bool(sweep.metric and sweep.metric.goal == "maximize"),
        rungs=rungs(sweep),
        swept=list(swept(sweep)),
        run_name=settings.run_name,
        num_gpus=plan.placement.num_gpus,
        gpus_per_trial=settings.gpus_per_trial,
        parallel=plan.parallel,
        trials_per_job=settings.trials_per_job,
        trial_timeout_s=settings.trial_timeout,
        max_failures=settings.max_failures,
        smoke_test_s=settings.smoke_test_time if batch.smoke_test else None,
        grace_s=settings.grace,
        wandb_sweep=record.wandb_sweep and record.wandb_sweep.rpartition("/")[2],
        grid_size=trial_count(sweep) if on_server and sweep.method == "grid" else None,
        needs_metric=on_server and bool(sweep.method == "bayes" or sweep.early_terminate),
        stock_agent=settings.agent == "stock",
    )
    decided = dict(plan.placement.spec)
    return replace(spec, hidden_env=[*spec.hidden_env, *decided.pop("hidden_env", ())], **decided)


def _wandb_env(launch: Launch) -> dict[str, str]:
    record, sweep = launch.record, launch.sweep
    env = {
        "WANDB_ENTITY": sweep.entity,
        "WANDB_PROJECT": sweep.project,
        "WANDB_BASE_URL": record.wandb_server,
        "WANDB_RUN_GROUP": launch.id if record.controller == "local" else None,
        "WANDB_MODE": None if record.wandb_server else "offline",
    }
    return {name: value for name, value in env.items() if value}
