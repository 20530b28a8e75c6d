"""Tables of any length. Unlike rich's, they never cut an id or a number, and 100,000 rows are no trouble."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from rich.cells import cell_len
from rich.segment import Segment, Segments
from rich.style import Style

from wbsweep.display.console import Screen

Heading = tuple[str, Literal["left", "right"]]
_GAP = "  "
_LEAST_ROOM = 20


def total_width(headings: Sequence[Heading], rows: Sequence[Sequence[str]]) -> int:
    return sum(_widths(headings, rows)) + len(_GAP) * (len(headings) - 1)


def show_columns(
    screen: Screen, headings: Sequence[Heading], rows: Sequence[Sequence[str]], styles: Mapping[str, str]
) -> None:
    """`styles` goes by a cell's text. A last column that has no room wraps within itself."""
    widths = _widths(headings, rows)
    indent = sum(widths[:-1]) + len(_GAP) * (len(widths) - 1)
    room = screen.width - indent

    def line(row: Sequence[str], style: str = "") -> Iterator[Segment]:
        owed = ""  # spaces are written only when something follows them
        for column, (text, (_, side)) in enumerate(zip(row, headings, strict=True)):
            padding = " " * (widths[column] - cell_len(text))
            before, after = (padding, "") if side == "right" else ("", padding)
            owed += before
            if column == len(row) - 1 and len(text) > room >= _LEAST_ROOM:
                parts = textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False)
                text = f"\n{' ' * indent}".join(parts)
            if text:
                yield Segment(owed + text, Style.parse(style or styles.get(text, "none")))
                owed = ""
            owed += after + _GAP
        yield Segment.line()

    screen.print(Segments(line([name for name, _ in headings], "bold")), crop=False)
    screen.print(Segments(segment for row in rows for segment in line(row)), crop=False)


def _widths(headings: Sequence[Heading], rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(cell_len, column)) for column in zip([name for name, _ in headings], *rows, strict=True)]
