"""`sweep_history.txt`: one line for each launch, so that git can merge two of these files by union."""

import contextlib
import fcntl
import json
import keyword
import math
import os
import re
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from wbsweep.agent.points import flatten
from wbsweep.history.record import Record

_LINE = re.compile(r"^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z)\t(\S+)\t", re.MULTILINE)


def stamp(time: datetime) -> str:
    """Text that sorts as the times do."""
    return time.astimezone(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def index_line(record: Record, swept: Sequence[str], fixed: dict[str, Any]) -> str:
    names = " ".join(", ".join(swept).split())
    return f"{stamp(record.time)}\t{record.id}\tswept: {names}\tfixed: {pandas_query(fixed)}"


def append_line(path: Path, line: str) -> None:
    with open(path, "a+b", buffering=0) as file:
        with contextlib.suppress(OSError):  # without locks, the single write still keeps lines whole
            fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        left_open = file.read(1) not in (b"", b"\n")
        file.write(b"\n" * left_open + line.encode() + b"\n")


def read_stamps(path: Path) -> dict[str, str]:
    """The time of each launch that has a line."""
    try:
        return {launch: time for time, launch in _LINE.findall(path.read_text("utf-8", "replace"))}
    except FileNotFoundError:
        return {}


def pandas_query(fixed: dict[str, Any]) -> str:
    """Selects the rows with these values from a frame that has a column for each dotted name."""
    return " and ".join(_condition(name, value) for name, value in flatten(fixed)) or "index == index"


def _condition(name: str, value: Any) -> str:
    plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    column = name if plain else f"`{name.replace('`', '``')}`"
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return f"{column}.isna()"
    if isinstance(value, list | tuple | dict):  # to pandas, `==` before a list means `in`
        return f"{column}.astype('str') == {_literal(str(json.loads(json.dumps(value))))}"
    return f"{column} == {_literal(value)}"


def _literal(value: Any) -> str:
    # pandas looks for backticks before it parses, and loses its way in a string that ends in a backslash.
    return repr(value).replace("\\\\", "\\x5c").replace("`", "\\x60")
