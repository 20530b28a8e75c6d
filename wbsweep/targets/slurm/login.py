"""The shell in which Slurm's commands run: on this machine, or over ssh."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache

from wbsweep.config.settings import Settings
from wbsweep.targets.secret_files import state_folder
from wbsweep.targets.shell import READ_SCRIPT, Shell

# Slurm keeps the environment of sbatch, so these travel in the owner-only file. One too many does no harm.
_MAY_BE_SECRET = re.compile(r"(?!\d)\w*(TOKEN|SECRET|PASSW|CREDENTIAL|KEY)\w*", re.IGNORECASE | re.ASCII)
_FORGET_OUTER_JOB = (
    'for name in "${!SLURM_@}"; do [[ $name =~ ^SLURM_(CONF|CLUSTERS$|JWT$) ]] || unset "$name"; done'
)
# Filters that would make jobs seem gone.
_FORGET_FILTERS = 'unset "${!SQUEUE_@}" "${!SCANCEL_@}" "${!SACCT_@}" "${!SINFO_@}" SBATCH_WAIT'
# Many sites put Slurm on the PATH of login shells only. One line with no `!`, as the user may have tcsh.
_FIND_SLURM = 'command -v sbatch >/dev/null || exec bash -lc "$0"; eval "$0"'
_LONGEST_SOCKET_PATH = 85  # ssh adds 17 characters, and macOS allows 103


def login_shell(settings: Settings) -> Shell:
    """Its scripts run in bash; over ssh they start in the home folder."""
    if host := settings.slurm.host:
        start = shlex.join(["bash", "-c", _FIND_SLURM, f"cd; {READ_SCRIPT}"])
        return Shell(host, lambda: ["ssh", "-T", *_sharing(host), "--", host, start])
    return Shell("this machine", lambda: ["bash", "-c", READ_SCRIPT])


def withheld_variables(settings: Settings) -> dict[str, str]:
    """What jobs would inherit from the user's shell, but must not get through Slurm."""
    if settings.slurm.host:
        return {}
    return {
        name: value
        for name, value in os.environ.items()
        if name in settings.secrets or _MAY_BE_SECRET.fullmatch(name)
    }


def before_sbatch(settings: Settings, secrets: Sequence[str] = ()) -> str:
    """Lines that keep secrets from sbatch, and the variables of a job that the launcher itself runs in."""
    names = [
        "WANDB_API_KEY",
        "CUDA_VISIBLE_DEVICES",
        *settings.secrets,
        *secrets,
        *withheld_variables(settings),
    ]
    return f"unset {shlex.join(names)}\n{_FORGET_OUTER_JOB}\n"


def run_slurm(shell: Shell, script: str) -> str:
    return shell.run(f"{_FORGET_FILTERS}\n{script}")


def job_id(reply: str) -> str:
    """In what `sbatch --parsable` printed, to which a site may add a greeting. Empty if there is none."""
    return "".join(re.findall(r"^(\d+)(?:;\S+)?$", reply, re.MULTILINE)[-1:])


def sections(shell: Shell, commands: dict[str, str]) -> dict[str, str]:
    """The output of each command, in one round trip. The first that fails raises."""
    script = "".join(f"{{ {command}\n}} || exit; printf '\\0'\n" for command in commands.values())
    outputs = run_slurm(shell, script).split("\0")
    return {name: output.strip("\n") for name, output in zip(commands, outputs, strict=False)}


@cache
def _sharing(host: str) -> list[str]:
    """Options for one connection that later commands reuse, unless the user's configuration has its own."""
    if not shutil.which("ssh"):
        return []
    options = ["RemoteCommand=none", "ServerAliveInterval=30"]
    configured = subprocess.run(
        ["ssh", "-G", "--", host], capture_output=True, stdin=subprocess.DEVNULL
    ).stdout
    socket = state_folder() / "ssh" / hashlib.sha256(configured).hexdigest()[:8]
    if b"\ncontrolpath " not in configured and len(os.fsencode(socket)) <= _LONGEST_SOCKET_PATH:
        socket.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = str(socket).replace("%", "%%")
        options += ["ControlMaster=auto", "ControlPersist=10m", f'ControlPath="{path}"']
    return [f"-o{option}" for option in options]
