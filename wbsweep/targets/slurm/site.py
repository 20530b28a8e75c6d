"""What a cluster is like, asked once before anything is submitted."""

import math
import re
from dataclasses import dataclass, field
from shlex import quote

from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.targets.shell import ShellError
from wbsweep.targets.slurm.login import Login
from wbsweep.targets.slurm.sbatch import list_withheld
from wbsweep.targets.slurm.time_limit import parse_time

_DOWN = ("down", "drain", "drng", "fail", "maint")
COUNT_JOBS = 'squeue --all --array --noheader --user="$UID" --format=%i | wc -l'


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
    withheld: tuple[str, ...] = ()  # the variables there that sbatch must not see
    array_size: int = 1001
    queued: int = 0  # all of the user's jobs
    partitions: dict[str, Partition] = field(default_factory=dict)
    usual_limit_s: float | None = None  # SBATCH_TIMELIMIT
    is_down: bool = False  # every node that the jobs could get, as in a maintenance
    has_gpus: bool = False
    has_grace_time: bool = False  # between a preemption and its kill
    qos_lifts_time_limit: bool = False


def look(login: Login, settings: Settings) -> Site:
    only_ours = quote(f"--partition={settings.slurm.partition}") if settings.slurm.partition else ""
    commands = {
        "config": "scontrol show config",
        "partitions": "scontrol --all --oneliner show partition",
        "qos": "timeout 10 sacctmgr -nP show qos format=name,gracetime,flags || true",
        "nodes": f"sinfo --noheader --format=%t {only_ours} || true",
        "queued": COUNT_JOBS,
        "user": 'echo "$UID"',
        "secrets": 'echo "${XDG_STATE_HOME:-$HOME/.local/state}"/wbsweep/secrets',
        "withheld": list_withheld(settings.secrets),
        "usual time": 'echo "$SBATCH_TIMELIMIT"',
        "usual qos": 'echo "$SBATCH_QOS"',
    }
    try:
        found = login.ask_each(commands)
    except ShellError as error:
        raise _unreachable(error, login.where) from None
    config = dict(re.findall(r"^(\w+) *= (.*?)\s*$", found["config"], re.MULTILINE))
    array_sizes = re.findall(
        r"(?:^MaxArraySize *= |max_array_tasks=)([0-9]{1,10})", found["config"], re.MULTILINE
    )
    if not (config.get("ClusterName") and array_sizes):
        raise Refusal(
            f"`scontrol show config` on {login.where} does not give ClusterName and MaxArraySize.",
            "Put Slurm's own commands first on PATH, or submit with `--target custom`.",
        )
    partitions = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in found["partitions"].splitlines()]
    nodes = found["nodes"].split()
    qos = re.escape(settings.slurm.qos or found["usual qos"])
    return Site(
        cluster=config["ClusterName"],
        version=config.get("SLURM_VERSION", ""),
        user=found["user"],
        secrets_dir=found["secrets"],
        withheld=tuple(dict.fromkeys(found["withheld"].split())),
        array_size=min(map(int, array_sizes)),
        queued=int(found["queued"]),
        partitions={each.get("PartitionName", ""): _partition(each) for each in partitions},
        usual_limit_s=parse_time(found["usual time"]),
        is_down=bool(nodes) and all(state.startswith(_DOWN) for state in nodes),
        has_gpus="gpu" in config.get("GresTypes", ""),
        has_grace_time=bool(re.search(r"GraceTime=[1-9]|\|[0:]*[1-9]", found["partitions"] + found["qos"])),
        qos_lifts_time_limit=bool(re.search(rf"(?mi)^{qos}\|.*PartitionTimeLimit", found["qos"])),
    )


def _partition(described: dict[str, str]) -> Partition:
    longest_s = parse_time(described.get("MaxTime", "")) or math.inf
    return Partition(longest_s, parse_time(described.get("DefaultTime", "")) or longest_s)


def _unreachable(error: ShellError, where: str) -> Refusal:
    if not error.started:
        return Refusal(error.cause, f"See that `ssh {where}` works.")
    if "command not found" in error.said:
        return Refusal(
            f"Slurm's commands are not on the PATH of {where}.",
            "Run this on a login node, or name one in `slurm.host`.",
        )
    return Refusal(f"Slurm does not answer on {where}: {error.said}", "Try again when `squeue` works.")
