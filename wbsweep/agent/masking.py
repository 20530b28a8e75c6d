"""Keeping secrets out of what is stored and shown, although a trial may print its environment."""

from __future__ import annotations

import contextlib
import mmap
import os
from typing import Iterable

_SHORTEST = 6  # masking "1" would spoil a log and protect nothing


class Masker:
    def __init__(self, values: Iterable[str]) -> None:
        # A key of several lines, or USER:TOKEN, may be printed in parts.
        parts = {part for value in values for part in (value, *value.splitlines(), value.rpartition(":")[2])}
        self._secrets = sorted((part for part in parts if len(part) >= _SHORTEST), key=len, reverse=True)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "*" * 8)
        return text

    def file(self, path: str) -> None:
        """In place and keeping its length, so that a reader who follows the file keeps its position."""
        if not self._secrets:
            return
        with contextlib.suppress(OSError, ValueError), open(path, "r+b") as file:  # ValueError: it is empty
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            for secret in map(os.fsencode, self._secrets):
                found = content.find(secret, 0)
                while found >= 0:
                    os.pwrite(file.fileno(), b"*" * len(secret), found)
                    found = content.find(secret, found + len(secret))
            content.close()
