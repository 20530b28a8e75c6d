"""Finding every process that a trial started. Where there is no /proc, only its process group is found."""

from __future__ import annotations

import os
import sys

_PR_SET_CHILD_SUBREAPER = 36
# These do not pass a signal on to the program that they run.
_WRAPPERS = ("sh", "bash", "dash", "ash", "zsh", "ksh", "time", "conda", "make")


def adopt_orphans() -> None:
    """Keep descendants below this process when their parents die, even those that called setsid."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def send(pids: list[int], number: int) -> None:
    for pid in pids:
        try:  # noqa: SIM105
            os.kill(pid, number)
        except (ProcessLookupError, PermissionError):
            pass


class ProcessTree:
    """The machine's processes at one moment, zombies aside."""

    def __init__(self) -> None:
        self._children: dict[int, list[int]] = {}
        self.alive: set[int] = set()
        for pid in map(int, filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else [])):
            fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
            # A process whose first thread has ended shows as a zombie while its other threads run on.
            if fields and (fields[0] != b"Z" or int(fields[17]) > 1):
                self._children.setdefault(int(fields[1]), []).append(pid)
                self.alive.add(pid)

    def below(self, pid: int, spare: frozenset[int] = frozenset()) -> list[int]:
        found = [child for child in self._children.get(pid, []) if child not in spare]
        for parent in found:
            found.extend(self._children.get(parent, []))
        return found

    def programs(self, pid: int) -> list[int]:
        """A process and, through any shells, the programs it runs, but not their workers.

        A trainer whose data loaders die with the signal crashes before it has saved.
        """
        found = [pid]
        for parent in found:
            if _is_wrapper(parent):
                found.extend(self._children.get(parent, []))
        return found

    def with_variable(self, name: str, value: str) -> list[int]:
        entry = os.fsencode(f"{name}={value}")
        return [pid for pid in self.alive if entry in _read(f"/proc/{pid}/environ").split(b"\0")]


def out_of_memory_kills() -> int:
    return int(_read("/proc/vmstat").partition(b"\noom_kill ")[2].partition(b"\n")[0] or 0)


def _is_wrapper(pid: int) -> bool:
    first_word = _read(f"/proc/{pid}/cmdline").partition(b"\0")[0]
    names = (_read(f"/proc/{pid}/comm").strip(), os.path.basename(first_word))
    return any(os.fsdecode(name) in _WRAPPERS for name in names)


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""
