"""The `ngc batch run` command of one job."""

import re
import shlex

from wbsweep.errors import Refusal
from wbsweep.targets.base import Batch, Target
from wbsweep.targets.custom.submit_command import check_submit, submit_values, with_options
from wbsweep.targets.ngc.account import travelling
from wbsweep.targets.ngc.client import SCOPE_OPTION
from wbsweep.targets.templates import Command, check_template, fill

_RUN = re.compile(r"\b(?:batch|job)\s+run\b")


def label(launch: str, job: str = "") -> str:
    """Of a launch, or of one of its jobs. Labels take no hyphen, and no digit first."""
    return "_".join(filter(None, ("wbsweep", launch.partition("_")[0], job.replace("-", "_"))))


def job_name(target: Target, commit: str, job: str) -> str:
    launch = target.launch
    values = {"launch": launch, "sweep_hash": launch.partition("_")[0], "commit": commit[:8], "job": job}
    check_template("ngc.job_name", target.settings.ngc.job_name, values)
    return fill(target.settings.ngc.job_name, values)


def check_own_command(target: Target, template: str) -> None:
    check_submit(target, "ngc.submit", template)
    _with_our_options(template)
    if waits := re.search(r"--(waitrun|waitend|shell)\b", template):
        raise Refusal(
            f"`ngc.submit` has {waits[0]}, which would hold up the other jobs.", "Use wbsweep's --wait."
        )
    mount = target.settings.ngc.mount.rstrip("/")
    if not re.search(rf":{re.escape(mount)}(?!/?[\w.-])", template):
        raise Refusal(
            f"`ngc.submit` does not mount the workspace at {mount}, where jobs look for their files.",
            f"Set `ngc.mount` to where it does, or add: --workspace {{workspace}}:{mount}:RW",
        )


def own_command(target: Target, batch: Batch, job: str, scope: list[str]) -> str:
    """The user's, for a shell."""
    options = Command(shlex.join([*_essentials(target, batch, job), *scope]))
    template = _with_our_options(SCOPE_OPTION.sub("", target.settings.ngc.submit or ""))
    return fill(template, {**_values(target, batch, job), "options": options})


def arguments(target: Target, batch: Batch, job: str) -> list[str]:
    ngc, values = target.settings.ngc, _values(target, batch, job)
    options = [
        ("--name", values["job_name"]),
        ("--image", batch.image),
        ("--instance", values["ngc_instance"]),
        ("--workspace", f"{ngc.workspace}:{ngc.mount}:RW"),
        ("--result", ngc.result),
        *(("--datasetid", dataset) for dataset in ngc.datasets),
        *(("--port", port) for port in ngc.ports),
        ("--total-runtime", ngc.total_runtime and f"{ngc.total_runtime:.0f}S"),
        ("--priority", ngc.priority),
        ("--preempt", ngc.preempt),
        ("--commandline", f"exec {values['agent_cmd']}"),
    ]
    given = [word for option, value in options if value for word in (option, value)]
    return ["batch", "run", *given, *_essentials(target, batch, job)]


def _essentials(target: Target, batch: Batch, job: str) -> list[str]:
    words = ["--label", label(target.launch), "--label", label(target.launch, job)]
    for name in travelling(target.settings, batch.variables, batch.secrets):
        words += ["--secret", f"{target.settings.ngc.secret_name}:{name}:{name}"]
    return words


def _values(target: Target, batch: Batch, job: str) -> dict[str, str]:
    return submit_values(target, batch, job, job_name(target, batch.code.commit, job))


def _with_our_options(template: str) -> str:
    return with_options("ngc.submit", template, _RUN, "ngc batch run")
