"""Paths as git names them: relative to the repository's root, with slashes."""

import os
from collections.abc import Sequence
from pathlib import Path

_MOST_NAMED = 20


def within(root: Path, path: str | Path) -> str | None:
    """An absolute or root-relative path as git names it, or None if it lies outside the repository.

    Symbolic links are followed on the way to the root, and no further.
    """
    full = Path(os.path.normpath(root / os.path.expanduser(path)))
    for start in (*reversed(full.parents), full):
        if (real := start.resolve()).is_relative_to(root):
            return (real / full.relative_to(start)).relative_to(root).as_posix()
    return None


def and_parents(path: str) -> list[str]:
    """Outermost first."""
    parts = path.split("/")
    return ["/".join(parts[: depth + 1]) for depth in range(len(parts))]


def some_of(paths: Sequence[str], separator: str = ", ") -> str:
    """For a message."""
    named = [os.fsencode(path).decode(errors="replace") for path in paths[:_MOST_NAMED]]
    return separator.join(named + [f"and {len(paths) - _MOST_NAMED} more"] * (len(paths) > _MOST_NAMED))
