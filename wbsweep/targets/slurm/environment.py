"""The software that a job starts with: modules, and a conda or virtual environment."""

import os
from pathlib import Path
from shlex import join, quote

from wbsweep.config.settings import Settings
from wbsweep.targets.slurm.paths import ClusterPaths

# In a batch job, `module` may not be defined.
_DEFINE_MODULE = (
    'type module &>/dev/null || . "${MODULESHOME:-/nowhere}/init/bash" 2>/dev/null || . /etc/profile'
)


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
