"""The sbatch options that the user's settings stand for."""

import math
import re
import shlex

from wbsweep.config.sections.slurm import SlurmSettings
from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.targets.slurm.time_limit import asked_limit_s, format_time

_OURS = "wbsweep sets it itself."
_NOT_IN_SBATCH_ARGS = {
    ("--array", "-a"): "Use --num-machines and --trials-per-job.",
    ("--time", "-t"): "Use `slurm.time`.",
    ("--partition", "-p"): "Use `slurm.partition`.",
    ("--signal",): "Use `slurm.warning` and `slurm.signal`.",
    ("--requeue", "--no-requeue"): "Use `slurm.requeue`.",
    ("--clusters", "--cluster", "-M"): "Export SLURM_CLUSTERS, which all of Slurm's commands follow.",
    ("--job-name", "-J", "--output", "-o", "--error", "-e", "--open-mode", "--chdir", "-D"): _OURS,
    ("--wrap", "--wait", "-W", "--test-only", "--nodes", "-N"): _OURS,
}
_ASKS_FOR_GPUS = re.compile(r"(?<!\S)(--gpus|-G|--gres[= ]\S*gpu)")


def gpus_for_each_job(settings: Settings) -> int:
    """As with sbatch, none unless something asks for them."""
    slurm = settings.slurm
    if settings.num_gpus is not None:
        return settings.num_gpus
    if _ASKS_FOR_GPUS.search(" ".join(slurm.sbatch_args)):
        raise Refusal("`slurm.sbatch_args` asks for GPUs, but `num_gpus` is not set.", "Say there how many.")
    is_implied = slurm.gpu_type or slurm.cpus_per_gpu or slurm.memory_per_gpu
    return math.ceil(settings.gpus_per_trial * (settings.parallel or 1)) if is_implied else 0


def resource_options(settings: Settings) -> list[str]:
    slurm, gpus = settings.slurm, gpus_for_each_job(settings)
    for name in ("cpus", "memory"):
        if getattr(slurm, name) and getattr(slurm, f"{name}_per_gpu"):
            raise Refusal(f"`slurm.{name}` and `slurm.{name}_per_gpu` are both set.", "Set one to null.")
    limit_s, own = asked_limit_s(slurm), _own_options(slurm)
    values = {
        "partition": slurm.partition,
        "account": slurm.account,
        "qos": slurm.qos,
        "time": limit_s and format_time(limit_s),
        "nodes": 1,
        "constraint": slurm.constraint,
        "exclude": ",".join(slurm.exclude),
        # In all, since a step of srun does not inherit --cpus-per-gpu in every version.
        "cpus-per-task": slurm.cpus or gpus * (slurm.cpus_per_gpu or 0),
        "mem": slurm.memory,
        "mem-per-gpu": gpus and slurm.memory_per_gpu,
        "comment": slurm.comment,
    }
    if gpus and not _ASKS_FOR_GPUS.search(" ".join(own)):
        typed = ":".join(filter(None, [slurm.gpu_type, str(gpus)]))
        has_gres = any(word.partition("=")[0] == "--gres" for word in own)  # only the last one counts
        values |= {"gpus-per-node": typed} if has_gres else {"gres": f"gpu:{typed}"}
    return ["--export=ALL", *(f"--{name}={value}" for name, value in values.items() if value), *own]


def words(setting: str, lines: tuple[str, ...]) -> list[str]:
    """Each entry may hold several words, as on a command line."""
    try:
        return [word for line in lines for word in shlex.split(line)]
    except ValueError as error:
        raise Refusal(f"`{setting}`: {error}.", "Quote as you would in a shell.") from None


def _own_options(slurm: SlurmSettings) -> list[str]:
    own = words("slurm.sbatch_args", slurm.sbatch_args)
    for before, word in zip(["=", *own], own, strict=False):
        name = word.partition("=")[0] if word.startswith("--") else word[:2]
        if not word.startswith("-") and ("=" in before or not before.startswith("-")):
            raise Refusal(f"`slurm.sbatch_args` has {word!r}, which is no option.", "Write --name=value.")
        for names, mend in _NOT_IN_SBATCH_ARGS.items():
            if name in names:
                raise Refusal(f"`slurm.sbatch_args` cannot have {name}.", mend)
    return own
