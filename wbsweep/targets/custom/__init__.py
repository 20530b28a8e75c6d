"""Jobs on any scheduler, through commands that the user writes."""

from pathlib import Path

from wbsweep.config.settings import Settings
from wbsweep.targets.base import Target
from wbsweep.targets.custom.target import CustomTarget


def make(settings: Settings, repository: Path, launch: str) -> Target:
    return CustomTarget(settings, repository, launch)
