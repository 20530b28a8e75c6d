"""Append-only files of JSON events, each with one writer. That is what makes them safe on NFS."""

from __future__ import annotations

import json
import os
import threading
from typing import Any, Dict, Iterator

Event = Dict[str, Any]

END_OF_FILE = {"event": "eof"}  # spares readers from opening that file again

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
            for line in file:
                if not (final or line.endswith(b"\n")):
                    return
                self._offset += len(line)
                try:
                    event = json.loads(line)
                except (ValueError, RecursionError):
                    continue
                if isinstance(event, dict):
                    yield event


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
