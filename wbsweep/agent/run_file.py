"""Reads the numbers out of `run-ID.wandb`, the file in which wandb keeps all that a run logs.

It is a LevelDB log: blocks of 32 KiB hold chunks, and one or more chunks make a protobuf record.
"""

from __future__ import annotations

import contextlib
import json
import re
import struct
import zlib
from typing import Any, BinaryIO, Iterator

FILE_HEADER_SIZE = 7
BLOCK_SIZE = 32 * 1024
CHUNK_HEADER = struct.Struct("<IHB")  # checksum, length, kind
FULL, FIRST, MIDDLE, LAST = 1, 2, 3, 4
CHECKSUM_SEEDS = {kind: zlib.crc32(bytes([kind])) for kind in (FULL, FIRST, MIDDLE, LAST)}

# Field numbers, from wandb_internal.proto.
HISTORY, SUMMARY, EXIT, SENDER = 2, 3, 18, 200  # of a Record
ITEM = 1  # of either
KEY, NESTED_KEY, INTEGER, NUMBER, JSON, VALUE_JSON = 1, 2, 5, 6, 8, 16  # of an item
VARINT, FIXED_64, SIZED = 0, 1, 2  # wire types
COMMON_PRIVATE_ITEMS = (b"\x12\x05_step", b"\x12\x08_runtime", b"\x12\x0a_timestamp")  # skipped unread
AGGREGATE = re.compile(rb'{"(min|max|mean|first|last|best)":')
_SENSELESS = (AttributeError, IndexError, TypeError, ValueError, OverflowError, RecursionError, struct.error)


class RunFile:
    def __init__(self, path: str) -> None:
        self.path = path
        self._offset = FILE_HEADER_SIZE
        self._pieces: list[bytes] = []  # of a record whose last chunk is yet to come

    def read_new(self) -> Iterator[tuple[bool, dict[str, float]]]:
        """For each row or summary update that the file has gained: whether it is a row, and its numbers."""
        for record in self.new_records():
            try:
                is_row, numbers = _numbers(record)
            except _SENSELESS:
                continue
            if numbers:
                yield is_row, numbers

    def new_records(self) -> Iterator[bytes]:
        with contextlib.suppress(OSError), open(self.path, "rb") as file:
            for kind, chunk in self._chunks(file):
                if kind in (FULL, FIRST):
                    self._pieces = [chunk]
                elif self._pieces:
                    self._pieces.append(chunk)
                if kind in (FULL, LAST) and self._pieces:
                    record, self._pieces = b"".join(self._pieces), []
                    yield record

    def _chunks(self, file: BinaryIO) -> Iterator[tuple[int, bytes]]:
        while True:
            file.seek(self._offset)
            block_end = (self._offset // BLOCK_SIZE + 1) * BLOCK_SIZE
            start, block = self._offset, file.read(block_end - self._offset)
            at = 0
            while at + CHUNK_HEADER.size <= len(block):
                checksum, length, kind = CHUNK_HEADER.unpack_from(block, at)
                chunk = block[at + CHUNK_HEADER.size : at + CHUNK_HEADER.size + length]
                if kind not in CHECKSUM_SEEDS or zlib.crc32(chunk, CHECKSUM_SEEDS[kind]) != checksum:
                    break
                at += CHUNK_HEADER.size + length
                self._offset = start + at
                yield kind, chunk
            if start + len(block) < block_end:
                return  # what could not be read may be still being written
            if len(block) - at >= CHUNK_HEADER.size:
                self._pieces = []  # damage costs the rest of its block
            self._offset = block_end


def frame(record: bytes, offset: int) -> bytes:
    """The bytes that stand for a record at this offset of a file."""
    framed, first = b"", True
    while record or first:
        room = BLOCK_SIZE - (offset + len(framed)) % BLOCK_SIZE - CHUNK_HEADER.size
        if room < 0:
            framed += bytes(room + CHUNK_HEADER.size)
            continue
        chunk, record = record[:room], record[room:]
        kind = (FIRST if record else FULL) if first else (MIDDLE if record else LAST)
        framed += CHUNK_HEADER.pack(zlib.crc32(chunk, CHECKSUM_SEEDS[kind]), len(chunk), kind) + chunk
        first = False
    return framed


def is_exit(record: bytes) -> bool:
    with contextlib.suppress(*_SENSELESS):
        return EXIT in dict(_fields(record))
    return False


def _numbers(record: bytes) -> tuple[bool, dict[str, float]]:
    parts = dict(_fields(record))
    body = parts.get(HISTORY) or parts.get(SUMMARY)
    # wandb writes a summary with no sender for each row. It repeats the row, but for `define_metric`.
    is_echo = SUMMARY in parts and SENDER not in parts
    if not body or (is_echo and not AGGREGATE.search(body)):
        return False, {}
    values: dict[str, Any] = {}
    for field, item in _fields(body):
        if field == ITEM and (
            AGGREGATE.search(item) if is_echo else not item.startswith(COMMON_PRIVATE_ITEMS)
        ):
            _collect(*_item(item), values)
    # Images, tables and histograms have a `_type`. Their sizes are not metrics.
    media = tuple(name[: -len("_type")] for name in values if name.endswith("._type"))
    return HISTORY in parts, {
        name: float(value)
        for name, value in values.items()
        if type(value) in (int, float) and not name.startswith(("_", *media))
    }


def _item(item: bytes) -> tuple[str, Any]:
    names = []
    value = None
    for field, content in _fields(item):
        if field in (KEY, NESTED_KEY):
            names.append(content)
        elif field == NUMBER:
            value = struct.unpack("<d", content)[0]
        elif field == INTEGER:
            value = (content >> 1) ^ -(content & 1)
        elif field in (JSON, VALUE_JSON):
            try:
                value = float(content)
            except ValueError:
                value = json.loads(content) if content[:1] == b"{" else None
    return b".".join(names).decode(), value


def _collect(name: str, value: Any, values: dict[str, Any]) -> None:
    if isinstance(value, dict):
        for key, inner in value.items():
            _collect(f"{name}.{key}", inner, values)
    else:
        values[name] = value


def _fields(message: bytes) -> Iterator[tuple[int, Any]]:
    """Protobuf's wire format: each field's number, with an int for a varint and bytes for the rest."""
    at, end = 0, len(message)
    while at < end:
        # Most varints are one byte, and a call for each would double the time.
        tag, at = (message[at], at + 1) if message[at] < 0x80 else _varint(message, at)
        wire_type = tag & 7
        if wire_type in (VARINT, SIZED):
            value, at = (message[at], at + 1) if message[at] < 0x80 else _varint(message, at)
        else:
            value = 8 if wire_type == FIXED_64 else 4
        if wire_type == VARINT:
            yield tag >> 3, value
        else:
            yield tag >> 3, message[at : at + value]
            at += value


def _varint(message: bytes, at: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        byte = message[at]
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, at
    raise ValueError("endless varint")
