"""Jobs as containers of this machine's Docker engine."""

from pathlib import Path

from wbsweep.config.settings import Settings
from wbsweep.targets.base import Target
from wbsweep.targets.custom.docker import DockerByCommand
from wbsweep.targets.docker.target import DockerTarget


def make(settings: Settings, repository: Path, launch: str) -> Target:
    return (DockerByCommand if settings.docker.submit else DockerTarget)(settings, repository, launch)
