"""A short job that looks at a compute node as a real one would find it."""

import os
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from shlex import join, quote

from wbsweep.errors import WbsweepError
from wbsweep.targets.base import Finding
from wbsweep.targets.shell import ShellError
from wbsweep.targets.slurm.login import Login
from wbsweep.targets.slurm.plan import Plan
from wbsweep.targets.slurm.refusals import explain
from wbsweep.targets.slurm.sbatch import before_sbatch, submitted_as
from wbsweep.targets.slurm.script import running

_PATIENCE_S = 120
_UNFINISHED = "JobState=(PENDING|CONFIGURING|RUNNING|COMPLETING) Reason=[^ ]*"
_REACH = """\
import sys, urllib.error, urllib.request
try:
    urllib.request.urlopen(sys.argv[1], timeout=10)
except urllib.error.HTTPError:
    pass
"""
_PROBE = """\
for python in {pythons}; do command -v "$python" >/dev/null && break; done
"$python" -c 'import sys
if sys.version_info >= (3, 8): print("found:Python", sys.version.split()[0], "at", sys.executable)'
[ -z "$1" ] || ! "$python" -c {reach} "$1" 2>/dev/null || echo found:network
shift
for path; do [ -e "$path" ] || echo "found:missing $path"; done
"""


def examine_node(login: Login, plan: Plan) -> Iterator[Finding]:
    settings = plan.settings
    server = settings.env.get("WANDB_BASE_URL") or os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai")
    is_proxy_withheld = any(name.lower().endswith("_proxy") for name in plan.site.withheld)  # it has a login
    if settings.offline or settings.wandb_key == "none" or is_proxy_withheld:
        server = ""
    if plan.container and not plan.container.is_file:  # converting it would take long
        yield Finding("image", True, f"{plan.container.runtime} will run it; the Python below is the node's")
        plan = replace(plan, container=None, placement=replace(plan.placement, python=None))
    name = f".doctor-{secrets.token_hex(4)}"
    log, mark = f"{plan.runs_root}/{name}", f"{plan.site.secrets_dir}/{name}"
    lines = _run(login, plan, _script(plan, server, mark), log, mark).splitlines()
    found = {
        key: value
        for key, _, value in (line[6:].partition(" ") for line in lines if line.startswith("found:"))
    }
    if "node" not in found:
        mend = "Move it to a disk that the nodes share, with `runs_dir` (`slurm.runs_dir` over ssh)."
        yield Finding("paths", False, f"a job could not write in {plan.runs_root}", mend)
        return
    missing = [line.partition(" ")[2] for line in lines if line.startswith("found:missing ")]
    seen = f"does not see {', '.join(missing)}" if missing else f"sees {plan.runs_root} and your home folder"
    yield Finding("paths", not missing, f"{found['node']} {seen}", "Use folders that the nodes share.")
    trouble = "; ".join(line for line in lines[-5:] if not line.startswith("found:"))
    yield Finding(
        "Python",
        "Python" in found,
        found.get("Python")
        or f"the job on {found['node']} did not get to one of version 3.8 or later. {trouble}".strip(),
        "Mend `python`, or `modules`, `conda` or `venv` under `slurm`.",
    )
    if server and "Python" in found:
        yield _network(server, "network" in found)


def _network(server: str, is_reached: bool) -> Finding:
    if is_reached:
        return Finding("network", True, f"the node reaches {server}")
    if subprocess.run([sys.executable, "-c", _REACH, server], capture_output=True).returncode:
        return Finding("network", True, f"neither the node nor this machine reaches {server}")
    mend = "Set `offline: true` in the profile and run `wbsweep sync` afterwards, or set a proxy under `env`."
    return Finding("network", False, f"the node does not reach {server}", mend)


def _script(plan: Plan, server: str, mark: str) -> str:
    python = plan.placement.python
    probe = _PROBE.format(pythons=quote(python) if python else "python3 python", reach=quote(_REACH))
    proxies = {name: value for name, value in plan.settings.env.items() if name.lower().endswith("_proxy")}
    return "\n".join(
        [
            "#!/bin/bash",
            'echo "found:node $SLURMD_NODENAME"',
            *(
                f"[ -e {quote(path)} ] || echo found:missing {quote(path)}"
                for path in (mark, *plan.controller[:1])
            ),
            *plan.activation,
            *(f"export {name}={quote(value)}" for name, value in proxies.items()),
            *running(plan, join(["sh", "-c", probe, "sh", server, *plan.links.values()]), notes_pid=False),
        ]
    )


def _run(login: Login, plan: Plan, script: str, log: str, mark: str) -> str:
    """The job's output."""
    options = [*plan.options, "--time=5", "--signal=B:USR1@1", "--job-name=wbsweep-doctor"]
    command = join(["sbatch", "--parsable", *options, f"--output={log.replace('%', '%%')}"])
    prepare = f"mkdir -p {quote(plan.runs_root)} && mkdir -p -m 700 {quote(mark)}"
    job = ""
    try:
        said = login.ask(f"{before_sbatch(plan.site.withheld)}{prepare} && {command} <<<{quote(script)}")
        job, _ = submitted_as(said)
        state = f"scontrol show job {job} | grep -oE '{_UNFINISHED}'; true"  # squeue may lag
        deadline = time.monotonic() + _PATIENCE_S
        while waiting := login.ask(state):
            if time.monotonic() > deadline:
                raise WbsweepError(
                    f"The job that tries a node did not end in {_PATIENCE_S} s ({waiting.strip()}).",
                    "Try again later, or with a partition that is less busy.",
                )
            time.sleep(1)
        # Listing the folder makes NFS look again.
        return login.ask(f"ls {quote(plan.runs_root)} >/dev/null; cat {quote(log)}; true")
    except ShellError as error:
        raise WbsweepError(*explain(error.said)) from None
    finally:
        cancel = f"scancel {job}; " * bool(job)
        login.ask(f"{cancel}rm -rf {join([log, mark])}; rmdir {quote(plan.runs_root)}; true")
