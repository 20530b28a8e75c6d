"""Where output goes, and how numbers, times and points are written."""

import sys
from collections.abc import Collection, Iterator
from typing import Any

import msgspec
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType
from rich.control import Control
from rich.segment import Segment
from rich.table import Column, Table
from rich.text import Text

from wbsweep.agent.points import Params, flatten
from wbsweep.launch.diff import value_text


class _Trimmed:
    def __init__(self, renderable: RenderableType) -> None:
        self._renderable = renderable

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        for line in console.render_lines(self._renderable, options, pad=False):
            width = cell_len("".join(segment.text for segment in line).rstrip())
            yield from Segment.adjust_line_length(line, width)
            yield Segment.line()


class Screen(Console):
    def __init__(self, stderr: bool) -> None:
        # Users' text stays text: nothing in it is taken for markup or an emoji.
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False)
        if not self.is_terminal and "COLUMNS" not in self._environ:
            self.width = 200  # a pipe has no edge, and a wrapped line is hard to grep

    def print(self, *objects: Any, **options: Any) -> None:
        """Without the spaces that pad each row of a table to its width."""
        is_text = all(isinstance(each, str | Text | Control) for each in objects)
        super().print(*(objects if is_text else map(_Trimmed, objects)), **options)

    def say(self, text: str = "", style: str | None = None) -> None:
        """Left to the terminal to wrap, so that paths and commands can be copied whole."""
        self.print(text, style=style, soft_wrap=True)


out = Screen(stderr=False)
err = Screen(stderr=True)


def console_for(json: bool) -> Screen:
    """With --json, standard output holds nothing else."""
    return err if json else out


def emit_json(value: Any) -> None:
    """NaN and infinity, which JSON lacks, become null."""
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.flush()


def facts() -> Table:
    """For rows of a name and what it is."""
    return Table.grid(Column(style="bold", overflow="fold"), Column(overflow="fold"), padding=(0, 2))


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.6g}"


def short_text(value: Any) -> str:
    return number(value) if isinstance(value, float) else value_text(value)


def duration(seconds: float) -> str:
    for unit, size, part, part_size in (("d", 86400, "h", 3600), ("h", 3600, "m", 60), ("m", 60, "s", 1)):
        if seconds >= size:
            return f"{seconds // size:.0f}{unit} {seconds % size // part_size:.0f}{part}"
    return f"{seconds:.1f}s" if seconds < 10 else f"{seconds:.0f}s"


def point(params: Params, names: Collection[str]) -> str:
    """Its values under these dotted names."""
    chosen = ((name, value) for name, value in flatten(params) if _is_under(name, names))
    return " ".join(f"{name}={short_text(value)}" for name, value in chosen)


def _is_under(name: str, names: Collection[str]) -> bool:
    return name in names or any(name.startswith(f"{each}.") for each in names)
