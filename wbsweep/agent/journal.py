"""Append-only files of JSON events, each with one writer. That is what makes them safe on NFS."""

from __future__ import annotations

import json
import os
import threading
from typing import Any, Dict, Iterator

Event = Dict[str, Any]

END_OF_FILE = {"event": "eof"}  # spares readers from opening that file again

_BATCH_BYTES = 1 << 16
_encode = json.JSONEncoder(separators=(",", ":")).encode


def encode(event: Event) -> bytes:
    return _encode(event).encode() + b"\n"


class Journal:
    def __init__(self, path: str) -> None:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        self._lock = threading.Lock()
        self._torn = False
        self._flushed = True

    def append(self, event: Event) -> None:
        """Raises OSError when the disk is full; the same event can then be appended again."""
        with self._lock:
            rest = b"\n" * self._torn + encode(event)
            self._torn = True
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
            self._torn, self._flushed = False, False

    def flush(self) -> None:
        """Make what was appended visible to other NFS clients, and safe from a crash of this machine."""
        if not self._flushed:
            self._flushed = True
            os.fsync(self._descriptor)


class LineReader:
    """Reads the JSON objects that a file has gained. A torn last line waits; a damaged one is skipped."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._offset = 0

    def read_new(self, final: bool = False) -> Iterator[Event]:
        """`final` says that the writer has ended, so the last line need not end in a newline."""
        try:
            file = open(self.path, "rb")  # noqa: SIM115
        except FileNotFoundError:
            return
        with file:
            file.seek(self._offset)
            while lines := file.readlines(_BATCH_BYTES):
                is_torn = not (final or lines[-1].endswith(b"\n"))
                if is_torn:
                    del lines[-1]
                self._offset += sum(map(len, lines))
                yield from (event for event in _decode(lines) if isinstance(event, dict))
                if is_torn:
                    return


def _decode(lines: list[bytes]) -> list[object]:
    """In one call where none is damaged: that is faster, and the events then share their keys' strings."""
    try:
        values: list[object] = json.loads(b"[" + b",".join(lines) + b"]")
        if len(values) == len(lines):
            return values
    except (ValueError, RecursionError):
        pass
    half = len(lines) // 2
    return _decode(lines[:half]) + _decode(lines[half:]) if half else []


class FolderReader:
    """Reads the events that the journals of one folder have gained."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._readers: dict[str, LineReader] = {}
        self._complete: set[str] = set()

    def read_new(self) -> Iterator[Event]:
        try:
            names = sorted(name for name in os.listdir(self._folder) if name.endswith(".jsonl"))
        except FileNotFoundError:
            return
        for name in names:
            if name in self._complete:
                continue
            if name not in self._readers:
                self._readers[name] = LineReader(f"{self._folder}/{name}")
            for event in self._readers[name].read_new():
                if event == END_OF_FILE:
                    self._complete.add(name)
                else:
                    yield event
