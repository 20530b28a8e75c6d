"""Commands that run Python: recognising them, and having them find the right one."""

from __future__ import annotations

import os
import re
import shutil
from typing import Mapping, Sequence


def python_arguments(command: Sequence[str]) -> list[str] | None:
    """The words after Python's own, or None for any other command. Macros may be expanded or not."""
    words = list(command[1:] if command[0] in ("${env}", "/usr/bin/env") else command)
    if not words or not re.fullmatch(r"\$\{interpreter\}|python[\d.]*", os.path.basename(words[0])):
        return None
    words = words[2:] if words[1:2] == ["-u"] else words[1:]
    is_module = words[:1] == ["-m"] and len(words) > 1
    return words if is_module or (words and not words[0].startswith("-")) else None


def path_with(python: str, environ: Mapping[str, str]) -> str:
    """A PATH on which pip and torchrun come from the same environment as this Python."""
    path = environ.get("PATH", os.defpath)
    is_first = shutil.which(os.path.basename(python), path=path) == python
    return path if is_first else os.pathsep.join([os.path.dirname(python), path])
