"""Which of this machine's paths a container sees."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from wbsweep.errors import Refusal

_ENTRIES_LOOKED_AT = 200  # a data folder may hold millions, and each mount slows a container's start


@dataclass(frozen=True)
class Mount:
    source: str
    target: str
    read_only: bool = False

    def covers(self, path: str) -> bool:
        return Path(path).is_relative_to(self.target)


def in_place(path: str, read_only: bool = False) -> Mount:
    return Mount(os.path.realpath(path), os.path.normpath(path), read_only)


def parse(text: str, repository: Path) -> Mount:
    """An entry of `docker.mounts`."""
    host, *rest = text.split(":")
    read_only = bool(rest) and rest[-1] in ("ro", "rw") and rest.pop() == "ro"
    source = os.path.normpath(repository / os.path.expanduser(host))
    target = os.path.normpath(rest[0]) if rest else source
    if not host or len(rest) > 1 or not target.startswith("/") or target == "/":
        raise Refusal(
            f"docker.mounts: cannot read {text!r}.",
            "Write HOST, HOST:/CONTAINER or HOST:/CONTAINER:ro, such as /datasets:/data:ro.",
        )
    return Mount(os.path.realpath(source), target, read_only)


def for_links(paths: Iterable[str]) -> Iterator[Mount]:
    """Each linked path, and what the symbolic links right inside it lead to, such as data/imagenet."""
    for path in paths:
        yield in_place(path)
        with suppress(OSError), os.scandir(path) as entries:
            for entry in islice(entries, _ENTRIES_LOOKED_AT):
                if entry.is_symlink() and os.path.exists(entry):
                    leads_to = os.path.normpath(os.path.join(path, os.readlink(entry)))
                    if not Path(leads_to).is_relative_to(path):
                        yield Mount(os.path.realpath(entry), leads_to)


def distinct(mounts: Iterable[Mount]) -> tuple[Mount, ...]:
    """The first for each target, as the engine refuses two."""
    by_target: dict[str, Mount] = {}
    for mount in mounts:
        by_target.setdefault(mount.target, mount)
    return tuple(by_target.values())
