"""The outcome of a comparison, and its wording: the same in the preview, `diff`, records and reports."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

UNSET: Any = object()
MOST_LISTED = 20  # values, commits or files; JSON has them all

Tone = Literal["added", "removed", "plain"]
Phrase = list[tuple[str, Tone]]


@dataclass(frozen=True)
class Change:
    name: str
    before: Any  # either may be UNSET
    after: Any
    added: tuple[Any, ...] = ()  # these two when both are sets of values
    removed: tuple[Any, ...] = ()

    def phrase(self) -> Phrase:
        if self.added or self.removed:
            added: Phrase = [(f"added {_values(self.added)}", "added")] if self.added else []
            removed: Phrase = [(f"removed {_values(self.removed)}", "removed")] if self.removed else []
            return [*added, ("; ", "plain"), *removed] if added and removed else added + removed
        return _from_to(value_text(self.before), value_text(self.after))

    def data(self) -> dict[str, Any]:
        return {key: None if value is UNSET else value for key, value in vars(self).items()}


@dataclass(frozen=True)
class CodeChange:
    before: str
    after: str
    commits: tuple[str, ...] | None  # these two are None when a commit is not in this clone
    files: tuple[str, ...] | None
    dirty_before: tuple[str, ...]
    dirty_after: tuple[str, ...]

    def rows(self) -> Iterator[tuple[str, Phrase]]:
        if self.before != self.after:
            yield "commit", _from_to(self.before[:10], self.after[:10])
            if self.commits is None:
                yield "", [("one of the two is not in this clone; `git fetch` may bring it", "plain")]
        for title, items in (("commits", self.commits), ("files", self.files)):
            for number, item in enumerate(_some(items or ())):
                yield "" if number else title, [(item, "plain")]
        if self.dirty_before or self.dirty_after:
            before, after = (_values(files) or "none" for files in (self.dirty_before, self.dirty_after))
            if before == after:
                yield "uncommitted", [(f"other changes to {after}", "plain")]
            else:
                yield "uncommitted", _from_to(before, after)


@dataclass(frozen=True, kw_only=True)
class Diff:
    before: str  # the two labels
    after: str
    trials: tuple[int | None, int | None]
    parameters: tuple[Change, ...]
    sweep: tuple[Change, ...]
    settings: tuple[Change, ...]
    code: CodeChange | None
    environment: tuple[Change, ...]

    @property
    def same(self) -> bool:
        changes = self.parameters or self.sweep or self.settings or self.code or self.environment
        return not changes and self.trials[0] == self.trials[1]

    def rows(self) -> Iterator[tuple[str, Phrase]]:
        """What changed, and how. A row with no name goes on with the one above."""
        for change in (*self.parameters, *self.sweep):
            yield change.name, change.phrase()
        before, after = ("no end" if count is None else f"{count:,}" for count in self.trials)
        if before != after:
            yield "trials", _from_to(before, after)
        for change in self.settings:
            yield change.name, change.phrase()
        for change in self.environment:
            versions = ("none" if each is UNSET else each for each in (change.before, change.after))
            yield change.name, _from_to(*versions)
        if self.code:
            yield from self.code.rows()

    def lines(self) -> list[str]:
        if self.same:
            return [f"the same as {self.before}"]
        rows = ((name, "".join(text for text, _ in phrase)) for name, phrase in self.rows())
        return [f"since {self.before}", *(f"{name}: {text}" if name else f"  {text}" for name, text in rows)]

    def data(self) -> dict[str, Any]:
        sections = ("parameters", "sweep", "settings", "environment")
        return {
            "before": self.before,
            "after": self.after,
            "same": self.same,
            "trials": {"before": self.trials[0], "after": self.trials[1]},
            **{section: [change.data() for change in getattr(self, section)] for section in sections},
            "code": self.code and asdict(self.code),
        }


def value_text(value: Any) -> str:
    """In full, and with quotes around text that could be taken for something else."""
    if value is UNSET:
        return "not set"
    if isinstance(value, list | tuple):
        return f"[{_values(value)}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {value_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str) and value and value.isprintable() and not _ambiguous(value):
        return value
    return json.dumps(value, ensure_ascii=False)


def _ambiguous(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return text in ("true", "false", "null") or "," in text or text != text.strip()
    return True


def _values(values: Sequence[Any]) -> str:
    return ", ".join(_some([value_text(value) for value in values]))


def _some(items: Sequence[str]) -> list[str]:
    further = len(items) - MOST_LISTED
    return [*items[:MOST_LISTED], f"and {further:,} more"] if further > 1 else list(items)


def _from_to(before: str, after: str) -> Phrase:
    return [(before, "removed"), (" -> ", "plain"), (after, "added")]
