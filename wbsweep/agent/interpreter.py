"""The Python that runs trials: its version, its packages, and keeping its imports out of the checkout."""

from __future__ import annotations

import json
import os
import pkgutil
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from typing import Any, Mapping, Sequence

from .import_hook import VARIABLE
from .spec import GiveUp

_PROBE_TIMEOUT_S = 300  # a cold network disk can take minutes


@dataclass(frozen=True)
class Interpreter:
    version: str
    packages: list[str]  # "name==version", sorted
    checkouts: list[str]
    python_path: str | None  # leads to our sitecustomize.py; None if nothing is imported from a checkout

    def import_env(self, work: str) -> dict[str, str]:
        """Variables that make a trial import from its own copy of the code, at `work`."""
        if self.python_path is None:
            return {}
        return {
            "PYTHONPATH": self.python_path,
            VARIABLE: "\n".join([os.path.abspath(work), *self.checkouts]),
        }


def inspect(
    python: str, checkouts: Sequence[str], scratch: str, environ: Mapping[str, str] = os.environ
) -> Interpreter:
    """Ask the Python itself. `environ` is that of the trials."""
    roots = [os.path.realpath(checkout) for checkout in checkouts]
    os.makedirs(scratch, exist_ok=True)
    # PYTHONPATH cannot name a folder with a colon.
    hook = tempfile.mkdtemp(
        prefix="imports-", dir=None if os.pathsep in scratch else os.path.abspath(scratch)
    )
    needed = False
    try:
        with open(f"{hook}/sitecustomize.py", "wb") as file:
            file.write(pkgutil.get_data(__package__, "import_hook.py") or b"")
        found = _ask(python, environ, file.name, *roots)
        needed = found["imports_checkout"]
    finally:
        if not needed:
            shutil.rmtree(hook, ignore_errors=True)
    python_path = os.pathsep.join(filter(None, [hook, environ.get("PYTHONPATH")]))
    return Interpreter(found["version"], found["packages"], roots, python_path if needed else None)


def _ask(python: str, environ: Mapping[str, str], *args: str) -> Any:
    try:
        done = subprocess.run(
            [python, *args],
            env=environ,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROBE_TIMEOUT_S,
            check=True,
        )
        return json.loads(done.stdout.splitlines()[-1])  # a wrapper script may print before it
    except (OSError, subprocess.SubprocessError, ValueError, IndexError) as error:
        said = (getattr(error, "stderr", None) or b"").decode(errors="replace").strip()
        raise GiveUp(
            f"Cannot run the Python {python}: {said or error}\n"
            "Set python to one of version 3.8 or later that works where the job runs."
        ) from error
