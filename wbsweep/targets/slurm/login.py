"""The shell in which Slurm's commands run: on this machine, or over ssh."""

import hashlib
import os
import shlex
import shutil
import subprocess
from functools import cache

from wbsweep.targets.secret_files import state_folder
from wbsweep.targets.shell import READ_SCRIPT, Feed, Shell

# ssh starts no login shell, and sites set up Slurm, modules and $SCRATCH for those only. Just its
# variables are taken, as a profile may greet, read its input or become another shell.
_LOG_IN = """\
before=$PATH
eval "$(bash -lc 'echo; echo now:; export -p' </dev/null 2>/dev/null | sed '0,/^now:$/d')" 2>/dev/null
PATH=$PATH:$before
"""
# Filters would make jobs seem gone, and so would a cluster that only sbatch goes to.
_ONE_VIEW = """\
unset "${!SQUEUE_@}" "${!SCANCEL_@}" "${!SACCT_@}" "${!SINFO_@}" SBATCH_WAIT SBATCH_ERROR
[ -z "$SBATCH_CLUSTERS" ] || export SLURM_CLUSTERS=$SBATCH_CLUSTERS
"""
_LONGEST_SOCKET_PATH = 85  # ssh adds 17 characters, and macOS allows 103


class Login(Shell):
    """Its scripts run in bash; over ssh they start in the home folder."""

    def __init__(self, host: str | None) -> None:
        super().__init__(host or "this machine", lambda: _ssh(host) if host else ["bash", "-c", READ_SCRIPT])
        self._prelude = (_LOG_IN if host else "") + _ONE_VIEW

    def ask(self, script: str, feed: Feed | None = None) -> str:
        """As `run`, in the environment that the user has at a prompt there."""
        return self.run(self._prelude + script, feed)

    def ask_each(self, commands: dict[str, str]) -> dict[str, str]:
        """The output of each command, in one round trip. The first that fails raises."""
        script = "".join(
            f"{{ {command}\n}} | tr -d '\\0' || exit; printf '\\0'\n" for command in commands.values()
        )
        outputs = self.ask(f"set -o pipefail\n{script}").split("\0")
        return {name: output.strip("\n") for name, output in zip(commands, outputs, strict=False)}


@cache
def _ssh(host: str) -> list[str]:
    """Commands share one connection, unless the user's configuration has its own way to."""
    if not shutil.which("ssh"):
        return ["ssh"]
    # A connection that stays open must not hold the ports that the user forwards.
    options = ["ClearAllForwardings=yes", "ForwardX11=no", "ServerAliveInterval=30"]
    configured = subprocess.run(
        ["ssh", "-G", "--", host], capture_output=True, stdin=subprocess.DEVNULL
    ).stdout
    if b"\nremotecommand " in configured:  # before 7.6 the option is unknown
        options.append("RemoteCommand=none")
    socket = state_folder() / "ssh" / hashlib.sha256(configured).hexdigest()[:8]
    if b"\ncontrolpath " not in configured and len(os.fsencode(socket)) <= _LONGEST_SOCKET_PATH:
        socket.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = str(socket).replace("%", "%%")
        options += ["ControlMaster=auto", "ControlPersist=10m", f'ControlPath="{path}"']
    start = shlex.join(["bash", "-c", f"cd; {READ_SCRIPT}"])  # one line with no `!`, for tcsh
    return ["ssh", "-T", *(f"-o{option}" for option in options), "--", host, start]
