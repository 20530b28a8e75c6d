"""The paths that settings name, as the cluster has them."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.targets.slurm.login import Login

_VARIABLE = re.compile(r"\$\{?([A-Za-z_][A-Za-z0-9_]*)\}?")


@dataclass(frozen=True)
class ClusterPaths:
    """A relative path starts in the repository or, over ssh, in the home folder."""

    start: str
    variables: dict[str, str]  # of the login node: HOME, and those that paths use, such as SCRATCH

    @classmethod
    def ask(cls, login: Login | None, settings: Settings, repository: Path) -> "ClusterPaths":
        """With no login, as in a dry run that cannot reach the cluster, a name stands for its value."""
        slurm = settings.slurm
        named = [
            slurm.runs_dir,
            slurm.conda,
            slurm.venv,
            slurm.controller_python,
            settings.python,
            settings.image,
        ]
        texts = filter(None, [*named, *slurm.mounts, *slurm.links.values()])
        names = ["HOME", *(name for text in texts for name in _VARIABLE.findall(text))]
        if login:
            variables = login.ask_each({name: f'printf %s "${name}"' for name in names})
        else:
            variables = {name: f"/{name}" for name in names}
        return cls(variables["HOME"] if slurm.host else str(repository), variables)

    def full(self, path: str) -> str:
        filled = _VARIABLE.sub(self._value, re.sub("^~(?=/|$)", "$HOME", path))
        return os.path.normpath(os.path.join(self.start, filled))

    def name_or_full(self, text: str) -> str:
        return self.full(text) if "/" in text or "$" in text else text

    def _value(self, variable: re.Match[str]) -> str:
        if not (value := self.variables.get(variable[1])):
            raise Refusal(
                f"The login node has no value for the variable in {variable.string}.", "Write the path out."
            )
        return value


def exists(login: Login, path: str) -> bool:
    return bool(login.run(f"[ ! -e {quote(path)} ] || echo yes"))
