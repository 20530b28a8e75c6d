"""A job's time limit, and the warning that comes before it."""

import math
import re

from wbsweep.config.fields import Duration
from wbsweep.config.sections.slurm import SlurmSettings
from wbsweep.errors import Refusal

_USUAL_WARNING_S = 300
_LONGEST_WARNING_S = 65535  # sbatch's limit


def parse_time(text: str) -> float | None:
    """The seconds in one of sbatch's forms, or in one of ours that has units. None for anything else."""
    if clock := re.fullmatch(r"(?:(\d{1,5})-)?(\d{1,9}(?::\d{1,9}){0,2})", text):
        parts = list(map(int, clock[2].split(":")))
        units = (3600, 60, 1) if clock[1] or len(parts) == 3 else (60, 1)
        return int(clock[1] or 0) * 86400 + sum(part * unit for part, unit in zip(parts, units, strict=False))
    return Duration.parse(text) if re.fullmatch(Duration.PATTERN, text) and text[-1].isalpha() else None


def format_time(seconds: float) -> str:
    """Slurm counts in whole minutes."""
    hours, minutes = divmod(math.ceil(seconds / 60), 60)
    days, hours = divmod(hours, 24)
    return f"{days}-" * bool(days) + f"{hours:02}:{minutes:02}:00"


def asked_limit_s(slurm: SlurmSettings) -> float | None:
    if slurm.time is None:
        return None
    if not (seconds := parse_time(slurm.time)):
        raise Refusal(
            f"`slurm.time` is {slurm.time!r}, which is no length of time.",
            "Write it as sbatch takes it, such as 4:00:00 or 2-00:00:00, or such as 4h.",
        )
    return math.ceil(seconds / 60) * 60


def warning_s(slurm: SlurmSettings, limit_s: float) -> int:
    if slurm.warning is None:
        return int(min(_USUAL_WARNING_S, limit_s / 4))
    if not 1 <= slurm.warning <= min(limit_s - 60, _LONGEST_WARNING_S):  # Slurm may warn a minute early
        raise Refusal(
            f"A `slurm.warning` of {slurm.warning:g} s does not fit the jobs' time limit.",
            "Make it a minute or more shorter than the limit, and between a second and 18 hours.",
        )
    return int(slurm.warning)


def time_to_save_s(warning: int) -> float:
    """The rest is for the agent to record its trials, and for the job to requeue itself."""
    return warning - min(20, warning / 4)
