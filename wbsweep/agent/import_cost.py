"""How long a script's libraries take to import, so that the summary can say when --preload would pay."""

from __future__ import annotations

import ast
import contextlib
import json
import os
import sys

_MOST_FILES = 200

# It runs none of the project's code, and passes over what is not installed.
_PROBE = """
import json, sys, time
del sys.path[0]
seconds = {}
for name in sys.argv[2:]:
    started = time.perf_counter()
    try:
        __import__(name)
    except BaseException:
        continue
    seconds[name] = time.perf_counter() - started
with open(sys.argv[1], "w") as file:
    json.dump(seconds, file)
"""


def probe_command(python: str, arguments: list[str], workdir: str, answer: str) -> list[str]:
    """`arguments` are the trial's, after `python`."""
    if arguments[0] == "-m":
        roots, files = [workdir, f"{workdir}/src"], []
        wanted = [arguments[1], f"{arguments[1]}.__main__"]
    else:
        files = [os.path.join(workdir, arguments[0])]
        roots, wanted = [os.path.dirname(files[0]), workdir, f"{workdir}/src"], []
    files += [file for name in wanted for file in _own_files(name, roots)]
    libraries: dict[str, None] = {}
    for file in files:
        for name in _imports(file):
            top = name.partition(".")[0]
            if not any(os.path.exists(f"{root}/{top}{end}") for root in roots for end in ("", ".py")):
                libraries[top] = None
            elif len(files) < _MOST_FILES:
                files += [own for own in _own_files(name, roots) if own not in files]
    standard = getattr(sys, "stdlib_module_names", ())
    return [python, "-c", _PROBE, answer, *(name for name in libraries if name not in standard)]


def read_answer(answer: str) -> dict[str, float]:
    with contextlib.suppress(OSError, ValueError), open(answer) as file:
        return dict(json.load(file))
    return {}


def _own_files(module: str, roots: list[str]) -> list[str]:
    stems = (f"{root}/{module.replace('.', '/')}" for root in roots)
    return [stem + end for stem in stems for end in (".py", "/__init__.py") if os.path.isfile(stem + end)]


def _imports(file: str) -> list[str]:
    """Those at the top level, which every run of it pays for."""
    names = []
    with contextlib.suppress(OSError, SyntaxError, ValueError), open(file, "rb") as source:
        for node in ast.parse(source.read()).body:
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return names
