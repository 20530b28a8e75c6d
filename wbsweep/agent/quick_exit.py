"""A warm trial exits as Python always does, but leaves the preloaded libraries standing.

Taking torch apart takes longer than a short trial, and frees only what exiting frees anyway.
"""

from __future__ import annotations

import atexit
import ctypes
import sys


class QuickExit:
    def __init__(self) -> None:
        """Made before the libraries are imported, so that its exit handler runs after theirs."""
        self._before = set(sys.modules)
        self._spared: set[str] = set()
        self._kept: list[object] = [self]  # a cycle, which lasts once it is frozen
        atexit.register(self._prepare)

    def spare_what_is_loaded(self) -> None:
        self._spared = set(sys.modules) - self._before
        # C's exit handlers run last first: the trial's own, then a flush of C's files, then this way out.
        libc = ctypes.CDLL(None)
        if hasattr(libc, "on_exit"):  # glibc
            libc.on_exit(libc._exit, None)
            libc["__cxa_atexit"](libc.fflush, None, None)

    def _prepare(self) -> None:
        # A spared library may refer to the trial's globals, whose open files would then stay unflushed.
        # But Python empties each module of sys.modules that is still alive at the end, so all are kept.
        self._kept += sys.modules.values()
        for name in self._spared:
            sys.modules.pop(name, None)
        # It empties the last module first, and names in order. The script is to go first and from its end,
        # so that an object's __del__ still finds what the script imported.
        sys.modules["__main__"] = sys.modules.pop("__main__")
        script = vars(sys.modules["__main__"])
        for name in reversed(list(script)):
            script[name] = script.pop(name)
