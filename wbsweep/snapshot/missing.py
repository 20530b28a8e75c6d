"""What the checkout has and trials will not: the usual cause of an ImportError in a job."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from wbsweep.errors import Refusal
from wbsweep.snapshot.checkout import Checkout
from wbsweep.snapshot.paths import within
from wbsweep.snapshot.tree import Tree

CODE = (".py", ".pyx", ".so", ".sh", ".c", ".cc", ".cpp", ".cu", ".h", ".jl", ".R", ".lua")
_CONFIGS = (".yaml", ".yml", ".toml", ".gin", ".cfg", ".jsonnet")
_GENERATED = ("__pycache__", "build", "node_modules", "wandb", "outputs", "multirun", "lightning_logs")
# An untracked folder may be a data set of millions of files, so it gets only a glance.
_MOST_ENTRIES = 300
_MOST_BYTES = 1 << 16
_SWEEP_KEYS = re.compile(rb"^(method|parameters):", re.MULTILINE)


def untracked_sources(checkout: Checkout) -> Iterator[str]:
    root = checkout.git.folder
    for one in checkout.walk():
        for path in one.untracked:
            sources = (found for found in _glance(root, path) if found.endswith(CODE + _CONFIGS))
            yield from (found for found in sources if not _is_a_sweep_file(root / found))
        # An ignore rule such as `data/` also hides the package `models/data/`.
        for path in one.ignored:
            if not path.endswith("/") or (root / path / "__init__.py").exists():
                yield from (found for found in _glance(root, path) if found.endswith((".py", ".so")))


def dangling_links(root: Path, tree: Tree) -> list[str]:
    """Tracked symbolic links that work only in the checkout. One that leads back to its code is refused."""
    for path, target in tree.targets.items():
        inside = within(root, target) if os.path.isabs(target) else None
        if inside and (found := tree.follow(inside)) and _holds_code(tree, found):
            raise Refusal(
                f"The symbolic link {path} points into the checkout, whose code is not pinned.",
                f"Make it point at {os.path.relpath(target, (root / path).parent)} instead, and commit it.",
            )
    relative = (path for path, target in tree.targets.items() if not os.path.isabs(target))
    return [path for path in relative if tree.follow(path) is None and os.path.exists(root / path)]


def _is_a_sweep_file(path: Path) -> bool:
    """Trials need none of those."""
    if path.suffix in (".yaml", ".yml") and path.is_file():
        with contextlib.suppress(OSError), open(path, "rb") as file:
            return len(set(_SWEEP_KEYS.findall(file.read(_MOST_BYTES)))) == 2
    return False


def _holds_code(tree: Tree, path: str) -> bool:
    return any(
        one.endswith(CODE) and (path in (".", one) or one.startswith(f"{path}/")) for one in tree.files
    )


def _glance(root: Path, path: str) -> list[str]:
    found = [path]
    for folder in found:  # grows as it goes, breadth first
        name = os.path.basename(folder.rstrip("/"))
        if not folder.endswith("/") or name.startswith(".") or name in _GENERATED:
            continue
        if len(found) >= _MOST_ENTRIES:
            break
        with contextlib.suppress(OSError), os.scandir(root / folder) as entries:
            first = list(itertools.islice(entries, _MOST_ENTRIES))
            if not any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in first):
                found += [folder + entry.name + "/" * entry.is_dir(follow_symlinks=False) for entry in first]
    return found
