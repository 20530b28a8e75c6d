"""Owner-only files that carry a batch's variables to its jobs, outside the launch and history folders."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from wbsweep.store.files import write_atomically


def state_folder() -> Path:
    """It lies in the home folder, which the nodes of a cluster share."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "wbsweep"


def secrets_folder(launch: str, name: str) -> Path:
    """A folder for one job or batch."""
    return state_folder() / "secrets" / f"{launch}.{name}"


def as_shell_exports(variables: Mapping[str, str]) -> bytes:
    return os.fsencode("".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items()))


def write_secrets(folder: Path, variables: Mapping[str, str]) -> Path:
    """A file for `sh` to read with `.`."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(folder / "env", as_shell_exports(variables), mode=0o600)
    return folder / "env"
