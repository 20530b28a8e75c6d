"""The software that a job starts with: modules, an environment, and the paths that settings name."""

import os
from pathlib import Path
from shlex import join, quote

from wbsweep.config.settings import Settings

# In a batch job, `module` may not be defined.
_DEFINE_MODULE = (
    'type module &>/dev/null || . "${MODULESHOME:-/nowhere}/init/bash" 2>/dev/null || . /etc/profile'
)


class ClusterPaths:
    """A relative path starts in the repository or, over ssh, in the home folder."""

    def __init__(self, settings: Settings, repository: Path, home: str) -> None:
        self._home = home
        self._start = home if settings.slurm.host else str(repository)

    def full(self, path: str) -> str:
        if path == "~" or path.startswith("~/"):
            path = self._home + path[1:]
        return os.path.normpath(os.path.join(self._start, path))

    def name_or_full(self, text: str) -> str:
        return self.full(text) if "/" in text else text


def module_lines(settings: Settings) -> list[str]:
    names = [name for entry in settings.slurm.modules for name in entry.split()]
    return [_DEFINE_MODULE, f"module load {join(names)} || exit"] if names else []


def activation_lines(settings: Settings, paths: ClusterPaths) -> list[str]:
    slurm, lines = settings.slurm, module_lines(settings)
    if slurm.conda:
        lines.append('eval "$("${CONDA_EXE:-conda}" shell.bash hook)"')
        lines.append(f"conda activate {quote(paths.name_or_full(slurm.conda))} || exit")
    if slurm.venv:
        lines.append(f". {quote(paths.full(slurm.venv))}/bin/activate || exit")
    return lines


def trials_python(settings: Settings, repository: Path, paths: ClusterPaths) -> str | None:
    """Outside a container. None is the first on the job's PATH."""
    if settings.python:
        return paths.name_or_full(settings.python)
    slurm, beside = settings.slurm, repository / ".venv/bin/python"
    is_chosen = slurm.modules or slurm.conda or slurm.venv or settings.setup or slurm.setup
    is_active = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    return str(beside) if beside.exists() and not (slurm.host or is_chosen or is_active) else None
