"""Jobs as the tasks of Slurm arrays, submitted from a login node or over ssh."""

from pathlib import Path

from wbsweep.config.settings import Settings
from wbsweep.targets.base import Target
from wbsweep.targets.slurm.target import SlurmTarget


def make(settings: Settings, repository: Path, launch: str) -> Target:
    return SlurmTarget(settings, repository, launch)
