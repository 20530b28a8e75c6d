"""What submit commands of the user's own share, on the custom, Docker and NGC targets."""

import re
import shlex
from collections.abc import Collection

from wbsweep.errors import Refusal
from wbsweep.store.code import SNAPSHOTS
from wbsweep.targets.base import Batch, Target
from wbsweep.targets.templates import Command, check_template, fill, placeholders

_PLACEHOLDERS = (
    *("agent_cmd", "source_dir", "docker_image", "job_name", "launch_dir", "commit_archive_dir"),
    *("ngc_instance", "workspace", "num_gpus", "runs_dir"),
)

# For start scripts: runs "$@" with its output in $log, passes signals on to it, and sets $status.
RUN_JOB = """\
"$@" >>"$log" 2>&1 &
job=$!
trap 'again=yes; kill -TERM $job' TERM INT HUP
trap 'again=yes; kill -USR1 $job' USR1
# A signal ends `wait` early.
while again=; wait $job; status=$?; [ "$again" ]; do :; done"""


def start_script(target: Target, batch: str) -> str:
    """What {agent_cmd} runs, relative to the runs folder. Its argument is the job's name."""
    return f"{target.launch}/jobs/{batch}.start"


def instance(target: Target, num_gpus: int) -> str:
    return fill(target.settings.ngc.instance, {"num_gpus": str(num_gpus)})


def check_submit(target: Target, setting: str, template: str, more: Collection[str] = ()) -> None:
    settings = target.settings
    check_template(setting, template, (*_PLACEHOLDERS, *more), required=["agent_cmd"])
    check_template("ngc.instance", settings.ngc.instance, ["num_gpus"])
    for name, key, value in (
        ("docker_image", "image", settings.image),
        ("workspace", "ngc.workspace", settings.ngc.workspace),
    ):
        if name in placeholders(template) and not value:
            raise Refusal(f"`{setting}` uses {{{name}}}, but `{key}` is not set.", f"Set `{key}`.")


def submit_values(target: Target, batch: Batch, job: str, job_name: str) -> dict[str, str]:
    settings, root = target.settings, target.mirror.root
    return {
        "agent_cmd": Command(shlex.join(["sh", f"{root}/{start_script(target, batch.name)}", job])),
        "source_dir": settings.source_dir or target.job_paths.code,
        "docker_image": batch.image or "",
        "job_name": job_name,
        "launch_dir": target.job_paths.root,
        "runs_dir": root,
        "commit_archive_dir": f"{root}/{SNAPSHOTS}",
        "ngc_instance": instance(target, batch.placement.num_gpus),
        "workspace": settings.ngc.workspace or "",
        "num_gpus": str(batch.placement.num_gpus),
    }


def with_options(setting: str, template: str, after: re.Pattern[str], example: str) -> str:
    """With a place for the options that wbsweep cannot do without, as the placeholder {options}."""
    changed, count = after.subn(r"\g<0> {options}", template)
    if count != 1:
        raise Refusal(
            f"`{setting}` must hold one `{example}`, to which wbsweep adds its own options.",
            "For any other command, use --target custom.",
        )
    return changed
