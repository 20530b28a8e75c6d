"""Jobs on NGC Base Command, through the user's own `ngc` program."""

from pathlib import Path

from wbsweep.config.settings import Settings
from wbsweep.targets.base import Target
from wbsweep.targets.ngc.target import NgcTarget


def make(settings: Settings, repository: Path, launch: str) -> Target:
    return NgcTarget(settings, repository, launch)
