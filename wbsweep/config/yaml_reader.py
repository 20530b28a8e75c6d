"""YAML text as nodes. No message quotes the text, for a line of it may hold a key."""

import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from wbsweep.config.faults import Faults, harmless
from wbsweep.config.nodes import Node
from wbsweep.config.scalars import meaning
from wbsweep.errors import Refusal

MAX_BYTES = 1 << 20
MAX_DEPTH = 50
MAX_EXPANDED = 4 * MAX_BYTES  # characters, with every alias written out
MAX_VALUES = 200_000

_STANDARD_TAG = re.compile(r"tag:yaml.org,2002:(str|int|float|bool|null|seq|map)")
_GENERAL_MEND = "Check the indent, close brackets and quotes, and quote text that holds `: ` or `{`."
_USUAL_CAUSES = {
    "\xa0": "Replace the no-break space here with a plain one.",
    "\t": "Replace the tab here with spaces.",
    **dict.fromkeys(["[${", ", ${"], 'Within [ ], put each macro in quotes: ["${program}", "${args}"].'),
    "```": "Remove the Markdown fence.",
}
# What a word processor or web page makes of quotes, a minus sign and spaces.
_TYPOGRAPHY = re.compile("^[\u2018\u201c\u201e\u2212\u2013\u200b]|\xa0")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.", "Check the path.") from None
    if len(data) > MAX_BYTES:
        raise Refusal(f"{path} is larger than the limit of 1 MiB.", "Keep large data in files of its own.")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refusal(f"{path}:{line}: this is not UTF-8 text.", "Save the file as UTF-8.") from None


def parse_yaml(text: str, path: str, faults: Faults) -> Node:
    reader = _Reader(YAML(typ="safe", pure=True).parse(text), path, faults)
    try:
        return reader.document()
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        began = error.context_mark.line + 1 if error.context_mark else line
        problem = re.sub(r"'[^']{20,}'", "...", error.problem)
        if began != line:
            problem += f" ({error.context} from line {began})"
        nearby = "\n".join(text.split("\n")[max(began - 2, 0) : line])
        mend = next((mend for sign, mend in _USUAL_CAUSES.items() if sign in nearby), _GENERAL_MEND)
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        problem, mend = f"it holds the control character U+{error.character:04X}", "Delete it."
    except (ValueError, OverflowError, AssertionError):  # the two faults that ruamel does not report
        line, problem = reader.line, "a \\U escape or a %YAML line is out of range"
        mend = "Use single quotes to keep backslashes."
    raise Refusal(f"{path}:{line}: this is not valid YAML: {problem}.", mend)


class _Reader:
    """Builds from events, so that a limit stops the reading at once."""

    def __init__(self, stream: Iterator[Any], path: str, faults: Faults) -> None:
        self.stream, self.path, self.faults = stream, path, faults
        self.anchors: dict[str, tuple[Node, int, int, int]] = {}  # with its values, characters and height
        self.values = self.characters = self.deepest = 0
        self.line = 1

    def document(self) -> Node:
        starts = (event for event in self.stream if isinstance(event, events.DocumentStartEvent))
        documents = (node for _ in starts if (node := self.node(next(self.stream), 0)).value is not None)
        first = next(documents, Node(None, f"{self.path}:1"))
        if second := next(documents, None):
            raise Refusal(f"{second.place}: a second document starts here.", "Keep one to a file.")
        return first

    def node(self, event: Any, depth: int) -> Node:
        self.line = event.start_mark.line + 1
        place = f"{self.path}:{self.line}"
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self.anchors:
                mend = "Define it with &name above its use, or quote text that starts with *."
                raise Refusal(f"{place}: this alias has no anchor.", mend)
            node, values, characters, height = self.anchors[event.anchor]
            self.grow(place, values, characters, depth + height)
            return node
        values, characters, deepest, self.deepest = self.values, self.characters, self.deepest, depth
        anchors = len(self.anchors)
        self.grow(place, 1, len(getattr(event, "value", "")), depth)
        if event.tag and not _STANDARD_TAG.fullmatch(event.tag):
            self.faults.add(
                place, "this tag is not supported.", "Remove it, or quote text that starts with !."
            )
        if isinstance(event, events.ScalarEvent):
            node = self.scalar(event, place)
        elif isinstance(event, events.SequenceStartEvent):
            node = Node(list(self.children(depth)), place)
        else:
            node = Node(self.mapping(self.children(depth)), place)
        if event.anchor or len(self.anchors) > anchors:
            node = replace(node, anchored=True)
        if event.anchor:
            size = (self.values - values, self.characters - characters, self.deepest - depth)
            self.anchors[event.anchor] = (node, *size)
        self.deepest = max(self.deepest, deepest)
        return node

    def grow(self, place: str, values: int, characters: int, depth: int) -> None:
        self.values += values
        self.characters += characters
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            raise Refusal(f"{place}: nesting goes past the limit of {MAX_DEPTH} levels.", "Flatten it.")
        if self.values > MAX_VALUES or self.characters > MAX_EXPANDED:
            cause = f"with aliases written out, the file passes the limit of {MAX_VALUES:,} values or 4 MiB."
            raise Refusal(f"{place}: {cause}", "Keep large data in files of its own.")

    def children(self, depth: int) -> Iterator[Node]:
        while not isinstance(event := next(self.stream), events.CollectionEndEvent):
            yield self.node(event, depth + 1)

    def scalar(self, event: Any, place: str) -> Node:
        # JSON escapes an emoji as two surrogates, which this joins.
        text = event.value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        if re.search("[\0\ud800-\udfff]", text):
            cause = "no program can be given a NUL or half of a surrogate pair."
            self.faults.add(place, cause, "Remove the escape, or use single quotes to keep backslashes.")
        if not event.style and (odd := _TYPOGRAPHY.search(text)):
            cause = f"a {unicodedata.name(odd[0]).lower()} here would be read as part of the text."
            self.faults.add(place, cause, "Type the plain character, or put the text in straight quotes.")
        kind = (event.tag or "").rpartition(":")[2]
        value = text if kind == "str" or (event.style and not kind) else meaning(text)
        return Node(float(value) if kind == "float" and isinstance(value, int) else value, place, text)

    def mapping(self, children: Iterator[Node]) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for key in children:
            node = replace(next(children), place=key.place)
            if not key.is_scalar:
                self.faults.add(key.place, "a key must be text.", "Quote text that starts with { or [.")
            elif key.text == "<<":
                for source in reversed(node.value if isinstance(node.value, list) else [node]):
                    merged.update(source.entries("what `<<` merges", self.faults))
            elif (first := own.setdefault(key.text, node)) is not node and not _same(first, node):
                cause = (
                    f"`{harmless(key.text)}` is given twice with different values, first at {first.place}."
                )
                self.faults.add(key.place, cause, "Delete one of them.")
        return {**merged, **own}


def _same(one: Node, other: Node) -> bool:
    return len({json.dumps(node.data(Faults()), sort_keys=True) for node in (one, other)}) == 1
