"""Jobs as the pods of an Indexed Job. In this package, a Job with a capital is Kubernetes' own."""

from pathlib import Path

from wbsweep.config.settings import Settings
from wbsweep.targets.base import Target
from wbsweep.targets.kubernetes.target import KubernetesTarget


def make(settings: Settings, repository: Path, launch: str) -> Target:
    return KubernetesTarget(settings, repository, launch)
