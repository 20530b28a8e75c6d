"""The script that sbatch gets, and the commands that submit it."""

from importlib import resources
from shlex import join, quote

from wbsweep.agent.layout import LaunchPaths
from wbsweep.targets.base import Batch
from wbsweep.targets.slurm.arrays import Array
from wbsweep.targets.slurm.plan import Plan

_SCRIPT = """\
#!/bin/bash
# A job of the launch {launch}. Its argument, plus the array task's number, is the job's number.
# shellcheck disable=SC1090,SC1091,SC2034,SC2154 # it shares its variables with job.bash
# shellcheck disable=SC2016,SC2054 # a $ or a comma in a setting is text
{variables}

start_agent() {{
{start}
}}

. "$folder/jobs/$batch.job.bash" || exit
run_job "$1"
"""
# A signal to srun would reach the trials too, so the job signals the agent itself.
_NOTE_PID = """sh -c 'echo $$ >"$0" && exec "$@"' "$folder/jobs/$job.pid\""""


def files(plan: Plan, launch: str, batch: Batch, submitted: int) -> dict[str, str]:
    """By their paths within the runs folder. The job script comes last."""
    stem = f"{LaunchPaths(launch).jobs}/{batch.name}"
    return {
        f"{stem}.job.bash": resources.files(__package__).joinpath("job.bash").read_text(),
        f"{stem}.sbatch": job_script(plan, launch, batch, submitted),
    }


def job_script(plan: Plan, launch: str, batch: Batch, submitted: int) -> str:
    settings = plan.settings
    texts = {
        "launch": launch,
        "batch": batch.name,
        "folder": f"{plan.runs_root}/{launch}",
        "secrets": f"{plan.site.secrets_dir}/{launch}",
    }
    counts = (
        f"total={len(batch.jobs)} submitted={submitted} at_once={settings.num_machines} "
        f"array_size={plan.site.array_size} max_queued={settings.slurm.max_queued_jobs or quote('')}"
    )
    is_a_step = plan.container and plan.container.runtime == "pyxis"
    flags = {
        "requeue": settings.slurm.requeue,
        "smoke_test": batch.smoke_test,
        "grace_time": plan.site.has_grace_time and not is_a_step,
    }
    variables = [
        *(f"{name}={quote(text)}" for name, text in texts.items()),
        f"options=({join(plan.options)})",
        f"controller=({join(plan.controller)})",
        counts,
        f"max_restarts={settings.max_restarts} "
        + " ".join(f"{name}={'yes' if is_on else quote('')}" for name, is_on in flags.items()),
    ]
    start = [
        *plan.activation,
        *["load_secrets"] * bool(batch.variables or plan.site.withheld),
        "export SLURM_JOB_NAME=bash # Lightning then leaves Slurm, and requeueing, to us",
        *running(plan, f'{"sh" if plan.container else "bash"} "$folder/jobs/$batch.sh" "$job"'),
    ]
    return _SCRIPT.format(
        launch=launch, variables="\n".join(variables), start="\n".join(f"  {line}" for line in start)
    )


def running(plan: Plan, command: str, notes_pid: bool = True) -> list[str]:
    """Lines that become the command, in the container if there is one."""
    if not (container := plan.container):
        return [f"exec {command}"]
    prefix = plan.container_prefix
    if container.runtime == "pyxis" and notes_pid:
        prefix = f"{prefix} {_NOTE_PID}"
    return ["unset PYTHONPATH PYTHONHOME", "export PYTHONNOUSERSITE=1", f"exec {prefix} {command}"]


def sbatch(plan: Plan, launch: str, batch: Batch, array: Array, previous: str | None) -> str:
    """`previous` is the id of the batch's array before this one."""
    folder = LaunchPaths(f"{plan.runs_root}/{launch}").jobs
    waiting = []
    if batch.after:
        waiting = [f"--dependency=afterok:{batch.after.id}", "--kill-on-invalid-dep=yes"]
    elif previous and len(batch.jobs) > plan.settings.num_machines:
        waiting = [f"--dependency=afterany:{previous}"]
    options = [*plan.options, *array.naming(launch, batch.name, folder), *waiting]
    return join(["sbatch", "--parsable", *options, f"{folder}/{batch.name}.sbatch", str(array.offset)])
