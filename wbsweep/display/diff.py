"""A diff on the terminal."""

import difflib
from itertools import zip_longest

from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from wbsweep.display.console import Screen, facts
from wbsweep.launch.diff import Diff, Tone

STYLES: dict[Tone, str] = {"added": "green", "removed": "red", "plain": ""}


def render_diff(diff: Diff) -> RenderableType:
    if diff.same:
        return Text(f"The same as {diff.before}.")
    table = facts()
    for name, phrase in diff.rows():
        table.add_row(Text(name), Text.assemble(*((text, STYLES[tone]) for text, tone in phrase)))
    return table


def show_diff(screen: Screen, diff: Diff, texts: tuple[str, str] | None) -> None:
    if texts:
        screen.print(_side_by_side((diff.before, diff.after), texts), "")
    if diff.same:
        screen.say(f"Nothing changed from {diff.before} to {diff.after}.")
    else:
        screen.say(f"From {diff.before} to {diff.after}", "bold cyan")
        screen.print(render_diff(diff))


def _side_by_side(labels: tuple[str, str], texts: tuple[str, str]) -> RenderableType:
    """The signs carry the changes where there is no colour."""
    columns = (Column(Text(f"  {label}"), overflow="fold", ratio=1) for label in labels)
    table = Table(*columns, box=None, expand=True, pad_edge=False)
    old, new = (text.splitlines() for text in texts)
    for kind, old_from, old_to, new_from, new_to in difflib.SequenceMatcher(None, old, new).get_opcodes():
        for left, right in zip_longest(old[old_from:old_to], new[new_from:new_to]):
            if kind == "equal":
                table.add_row(Text(f"  {left}"), Text(f"  {right}"))
            else:
                table.add_row(_marked("-", left, "removed"), _marked("+", right, "added"))
    return table


def _marked(sign: str, line: str | None, tone: Tone) -> Text:
    return Text("" if line is None else f"{sign} {line}", STYLES[tone])
