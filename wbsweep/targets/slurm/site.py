"""What a cluster is like, asked once before anything is submitted."""

import math
import re
from dataclasses import dataclass, field
from shlex import quote

from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.targets.shell import Shell, ShellError
from wbsweep.targets.slurm.login import sections
from wbsweep.targets.slurm.time_limit import parse_time

CLUSTER_NAME = "scontrol show config | sed -n 's/^ClusterName *= //p'"
SECRETS_DIR = '"${XDG_STATE_HOME:-$HOME/.local/state}"/wbsweep/secrets'
COUNT_JOBS = 'set -o pipefail; squeue --all --array --noheader --user "$UID" --format %i | wc -l'


@dataclass(frozen=True)
class Partition:
    longest_s: float = math.inf
    default_s: float = math.inf


@dataclass(frozen=True)
class Site:
    """The defaults stand in for a cluster that a dry run cannot reach."""

    cluster: str = ""
    version: str = ""
    user: str = ""
    secrets_dir: str = "/HOME/.local/state/wbsweep/secrets"
    array_size: int = 1001
    queued: int = 0  # all of the user's jobs
    partitions: dict[str, Partition] = field(default_factory=dict)
    has_gpus: bool = False
    qos_lifts_time_limit: bool = False


def look(shell: Shell, settings: Settings) -> Site:
    qos = settings.slurm.qos
    commands = {
        "config": "scontrol show config",
        "partitions": "scontrol --all --oneliner show partition",
        "queued": COUNT_JOBS,
        "user": 'echo "$UID"',
        "secrets": f"echo {SECRETS_DIR}",
        "qos": f"sacctmgr -nP show qos {quote(qos)} format=flags || true" if qos else "true",
    }
    try:
        found = sections(shell, commands)
    except ShellError as error:
        raise _unreachable(error, shell, settings) from None
    config = dict(re.findall(r"^(\w+) *= (.*)$", found["config"], re.MULTILINE))
    task_limits = re.findall(r"max_array_tasks=(\d+)", config.get("SchedulerParameters", ""))
    partitions = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in found["partitions"].splitlines()]
    return Site(
        cluster=config["ClusterName"],
        version=config.get("SLURM_VERSION", ""),
        user=found["user"],
        secrets_dir=found["secrets"],
        array_size=min(map(int, [config["MaxArraySize"], *task_limits])),
        queued=int(found["queued"]),
        partitions={
            each["PartitionName"]: _partition(each) for each in partitions if "PartitionName" in each
        },
        has_gpus="gpu" in config.get("GresTypes", ""),
        qos_lifts_time_limit="PartitionTimeLimit" in found["qos"],
    )


def _partition(described: dict[str, str]) -> Partition:
    longest_s = parse_time(described["MaxTime"]) or math.inf
    return Partition(longest_s, parse_time(described["DefaultTime"]) or longest_s)


def _unreachable(error: ShellError, shell: Shell, settings: Settings) -> Refusal:
    if not error.started:
        return Refusal(
            error.cause, f"See that `ssh {settings.slurm.host}` works." if settings.slurm.host else ""
        )
    if "command not found" in error.said:
        return Refusal(
            f"Slurm's commands are not on the PATH of {shell.where}.",
            "Run this on a login node, or name one in `slurm.host`.",
        )
    return Refusal(f"Slurm does not answer on {shell.where}: {error.said}", "Try again when `squeue` works.")
