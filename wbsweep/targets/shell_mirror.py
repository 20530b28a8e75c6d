"""A mirror of a runs folder that is reached through a shell. It needs GNU's tools there, or busybox."""

import mmap
import os
import secrets
import tarfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from shlex import join, quote
from typing import IO

from wbsweep.store.mirror import Mirror
from wbsweep.targets.shell import Shell

_WORTH_ASKING_BYTES = 1 << 15  # below this, sending a file again is quicker than asking whether it is there
_PATHS_AT_ONCE = 200
_CHUNK_BYTES = 1 << 20


class ShellMirror(Mirror):
    def __init__(self, shell: Shell, runs_dir: Path, root: str) -> None:
        """`root` may be relative to the folder that the shell starts in."""
        self._shell, self._runs_dir, self._root = shell, runs_dir, root
        self._enter = f"cd {quote(os.path.join('.', root))} 2>/dev/null || exit 0\n"

    @cached_property
    def root(self) -> str:
        start = "" if self._root.startswith("/") else self._shell.run("pwd").removesuffix("\n")
        return os.path.normpath(os.path.join(start, self._root))

    def push(self, paths: Sequence[str]) -> None:
        sizes = {path: (self._runs_dir / path).stat().st_size for path in paths}
        there = self._list([path for path in paths if sizes[path] > _WORTH_ASKING_BYTES])
        if not (missing := [path for path in paths if there.get(path) != sizes[path]]):
            return

        def feed(pipe: IO[bytes]) -> None:
            with tarfile.open(fileobj=pipe, mode="w|", bufsize=_CHUNK_BYTES, dereference=True) as archive:
                for number, path in enumerate(missing):
                    archive.add(self._runs_dir / path, str(number))

        root, draft = quote(os.path.join(".", self._root)), f".{secrets.token_hex(6)}.draft"
        lines = [
            f"set -e; mkdir -p {root}; cd {root}; mkdir {draft}",
            f"trap 'rm -rf {draft}' EXIT; trap 'exit 1' HUP TERM PIPE",
            f"tar -xmof - -C {draft}; cat >/dev/null",
            join(["mkdir", "-p", *{f"./{os.path.dirname(path)}" for path in missing}]),
            *(f"mv -f {draft}/{number} {quote(f'./{path}')}" for number, path in enumerate(missing)),
        ]
        self._shell.run("\n".join(lines), feed)

    def pull(self, paths: Sequence[str]) -> None:
        starts = {}
        for path, size in self._list(paths).items():
            copy = self._runs_dir / path
            held = copy.stat().st_size if copy.exists() else None
            if held is None or held < size:
                starts[path] = held or 0
        if not starts:
            return
        boundary = secrets.token_hex(16)
        script = "".join(
            f"tail -c +{start + 1} {quote(f'./{path}')}; printf {boundary}\n"
            for path, start in starts.items()
        )
        with (
            self._shell.output(self._enter + script) as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            begin = file.tell()
            for path, start in starts.items():
                if (end := content.find(boundary.encode(), begin)) < 0:
                    return
                with memoryview(content)[begin:end] as gained:
                    _write_at(self._runs_dir / path, start, gained)
                begin = end + len(boundary)

    def sizes(self, paths: Sequence[str]) -> dict[str, int]:
        script = "".join(
            _if_held(path, f"echo @{number}; find {quote(f'./{path}')} ! -type d -exec stat -c %s {{}} +")
            for number, path in enumerate(paths)
        )
        found = (part.split() for part in self._shell.run(self._enter + script).split("@")[1:])
        return {paths[int(number)]: sum(map(int, sizes)) for number, *sizes in found}

    def remove(self, paths: Sequence[str]) -> None:
        script = "".join(_if_held(path, f"rm -rf {quote(f'./{path}')} || exit") for path in paths)
        self._shell.run(self._enter + script)

    def _list(self, paths: Sequence[str]) -> dict[str, int]:
        """The size of each file at or below these paths."""
        if not paths:
            return {}
        # No path holds "//", whatever else it may.
        script = "".join(
            f"find {join(f'./{path}' for path in paths[start : start + _PATHS_AT_ONCE])} "
            "-type f -exec stat -c '%s %n//' {} + 2>/dev/null || true\n"
            for start in range(0, len(paths), _PATHS_AT_ONCE)
        )
        entries = (
            entry.split(" ./", 1) for entry in self._shell.run(self._enter + script).split("//\n")[:-1]
        )
        return {path: int(size) for size, path in entries}


def _if_held(path: str, commands: str) -> str:
    """Run them if the path exists and is reached through no link."""
    no_links = "".join(f"[ ! -L {quote(f'./{parent}')} ] && " for parent in PurePosixPath(path).parents)
    name = quote(f"./{path}")
    return f"if {no_links}{{ [ -e {name} ] || [ -L {name} ]; }}; then {commands}; fi\n"


def _write_at(path: Path, offset: int, content: memoryview) -> None:
    """At a fixed place, so that two commands which pull at once write the same bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
        file.seek(offset)
        file.write(content)
