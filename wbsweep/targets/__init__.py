"""Where jobs run."""

from importlib import import_module
from pathlib import Path

from wbsweep.config.settings import Settings
from wbsweep.targets.base import Target

# Each module has `make(settings, repository, launch)`. They load on demand, as their libraries are slow to.
_MODULES = {
    "local": "wbsweep.targets.local",
    "docker": "wbsweep.targets.docker",
    "slurm": "wbsweep.targets.slurm",
    "ngc": "wbsweep.targets.ngc",
    "kubernetes": "wbsweep.targets.kubernetes",
    "custom": "wbsweep.targets.custom",
}


def open_target(settings: Settings, repository: Path, launch: str) -> Target:
    target: Target = import_module(_MODULES[settings.target or "local"]).make(settings, repository, launch)
    return target
