"""How the launcher reaches the folder that jobs share.

The launcher always works on a folder on its own machine. Where the jobs' folder is elsewhere, their
target supplies a mirror that copies between the two. All paths are relative to the runs folder.
"""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path


class Mirror(ABC):
    # If not, each job gets a copy of the folder when it is submitted, and nothing comes back.
    is_shared = True

    @property
    @abstractmethod
    def root(self) -> str:
        """The runs folder, as jobs see it."""

    @abstractmethod
    def push(self, paths: Sequence[str]) -> None:
        """Make these files appear whole for the jobs. A file is never changed once it is pushed."""

    @abstractmethod
    def pull(self, paths: Sequence[str]) -> None:
        """Bring these files or folders up to date here. Files only grow; missing ones are skipped."""

    @abstractmethod
    def sizes(self, paths: Sequence[str]) -> dict[str, int]:
        """The bytes under each path that exists, following no link."""

    @abstractmethod
    def remove(self, paths: Sequence[str]) -> None:
        """Delete these files or folders where the jobs see them, following no link."""

    def out_of_reach(self, launch: str) -> list[str]:
        """What `remove` cannot delete, and how the user can."""
        return []


class SharedDisk(Mirror):
    """The launcher and the jobs see the same folder under the same name."""

    def __init__(self, runs_dir: Path) -> None:
        self._runs_dir = runs_dir

    @property
    def root(self) -> str:
        return str(self._runs_dir)

    def push(self, paths: Sequence[str]) -> None:
        pass

    def pull(self, paths: Sequence[str]) -> None:
        pass

    def sizes(self, paths: Sequence[str]) -> dict[str, int]:
        return {path: _size(self._runs_dir / path) for path in paths if self._holds(path)}

    def remove(self, paths: Sequence[str]) -> None:
        for path in filter(self._holds, paths):
            full = self._runs_dir / path
            if full.is_dir() and not full.is_symlink():
                shutil.rmtree(full)
            else:
                full.unlink()

    def _holds(self, path: str) -> bool:
        """Whether it exists, and is reached through no link."""
        full = self._runs_dir / path
        return os.path.lexists(full) and full.parent.resolve() == (self._runs_dir.resolve() / path).parent


def _size(path: Path) -> int:
    if path.is_symlink() or not path.is_dir():
        return path.lstat().st_size
    return sum(os.lstat(f"{folder}/{name}").st_size for folder, _, names in os.walk(path) for name in names)
