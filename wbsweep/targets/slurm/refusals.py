"""Finding out before a launch what Slurm would refuse, and saying it plainly."""

import re
from shlex import join

from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.targets.shell import ShellError
from wbsweep.targets.slurm.login import Login
from wbsweep.targets.slurm.sbatch import before_sbatch
from wbsweep.targets.slurm.site import Partition, Site
from wbsweep.targets.slurm.time_limit import asked_limit_s, format_time

_SIZE = "--num-gpus, and `gpu_type`, `cpus`, `memory` and `constraint` under `slurm`"
_REASONS = {
    r"MaxSubmit|GrpSubmit": (
        "you would have more jobs queued than your QOS or account allows",
        "Set `slurm.max_queued_jobs` to that limit, and the rest are submitted as room appears.",
    ),
    r"MaxWall|time limit is invalid": (
        "the time limit is longer than you may ask for",
        "Lower `slurm.time`. Trials that save and load checkpoints go on after it.",
    ),
    r"Invalid partition|No partition": (
        "there is no such partition",
        "Set `slurm.partition`; `sinfo` lists them.",
    ),
    r"Invalid qos": ("you cannot use this QOS", "Mend `slurm.qos`."),
    r"Invalid account": ("you cannot use this account in this partition", "Set or mend `slurm.account`."),
    r"Invalid feature": ("no node has this feature", "Mend `slurm.constraint`; `sinfo -o %f` lists them."),
    r"Invalid node name": ("there is no such node", "Mend `slurm.exclude`."),
    r"node configuration is not available|generic resource|Memory specification|More processors": (
        "no node of the partition that is up has what one job asks for",
        f"Compare {_SIZE} with `sinfo -o '%P %t %G %c %m %f'`.",
    ),
    r"accounting/QOS policy": (
        "one job asks for more or less than your QOS or account allows",
        f"Change {_SIZE}.",
    ),
}


def explain(said: str) -> tuple[str, str]:
    """The cause and the mend, for what sbatch said as it failed."""
    quoted = "; ".join(re.sub(r"^sbatch: (error: )?", "", line) for line in said.strip().splitlines())
    for pattern, (reason, mend) in _REASONS.items():
        if re.search(pattern, said):
            return f"Slurm refuses the jobs: {reason} ({quoted}).", mend
    return f"sbatch failed: {quoted}", ""


def try_out(login: Login, site: Site, settings: Settings, options: list[str]) -> float:
    """The time limit in seconds that jobs with these options would get."""
    try:
        said = login.ask(
            before_sbatch(site.withheld)
            + f"said=$({join(['sbatch', '--test-only', *options])} --wrap true 2>&1) ||"
            ' { echo "$said" >&2; exit 1; }; echo "$said"',
        )
    except ShellError as error:
        # The trial run counts only the nodes that are up, while real jobs would wait for the others.
        if not (site.is_down and "node configuration" in error.said):
            raise Refusal(*explain(error.said)) from None
        said = ""
    # Slurm accepts a job whose time limit is above its partition's, and lets it wait for ever.
    names = (settings.slurm.partition or "".join(re.findall(r"in partition (\S+)", said)[-1:])).split(",")
    partitions = [site.partitions.get(name, Partition()) for name in names]
    asked_s = asked_limit_s(settings.slurm) or site.usual_limit_s
    longest_s = max(each.longest_s for each in partitions)
    if asked_s and asked_s > longest_s and not site.qos_lifts_time_limit:
        raise Refusal(
            f"The time limit is {format_time(asked_s)}, but the partition {', '.join(names)} allows "
            f"{format_time(longest_s)}.",
            "Lower `slurm.time`. Trials that save and load checkpoints go on after the time limit.",
        )
    return asked_s or min(each.default_s for each in partitions)
