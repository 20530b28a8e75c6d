"""A product of axes with some corners cut out: counted by arithmetic, and walked lazily."""

import math
from collections.abc import Iterator, Sequence

from wbsweep.errors import Refusal

MAX_AXES = 200
MAX_WORK = 2_000_000

Rule = tuple[tuple[int, int], ...]  # (axis, index) pairs in the order of the axes; a point with all is cut


class Grid:
    def __init__(self, sizes: Sequence[int], rules: frozenset[Rule]) -> None:
        self.sizes, self.rules = sizes, rules
        self._counts: dict[tuple[int, frozenset[Rule]], int] = {}
        self._work = 0

    def count(self) -> int:
        return self._count(0, self.rules)

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        """Each point as an index for every axis; the last axis changes fastest."""
        return self._walk((), self.rules) if self.count() else iter(())

    def _count(self, axis: int, rules: frozenset[Rule]) -> int:
        if not rules:
            return math.prod(self.sizes[axis:])
        if () in rules:
            return 0
        if (axis, rules) not in self._counts:
            named, others = _split(axis, rules)
            self._work += len(rules) + len(named) * len(others)
            if self._work > MAX_WORK:
                raise Refusal("The entries of `exclude` overlap in too many ways to count.", "Use fewer.")
            total = sum(self._count(axis + 1, rest) for rest in named.values())
            unnamed = self.sizes[axis] - len(named)
            self._counts[axis, rules] = total + (unnamed and unnamed * self._count(axis + 1, others))
        return self._counts[axis, rules]

    def _walk(self, prefix: tuple[int, ...], rules: frozenset[Rule]) -> Iterator[tuple[int, ...]]:
        axis = len(prefix)
        if axis == len(self.sizes):
            yield prefix
            return
        named, others = _split(axis, rules)
        for index in range(self.sizes[axis]):
            rest = named.get(index, others)
            if not rest or self._count(axis + 1, rest):
                yield from self._walk((*prefix, index), rest)


def _split(axis: int, rules: frozenset[Rule]) -> tuple[dict[int, frozenset[Rule]], frozenset[Rule]]:
    """What is left of the rules after each index that they name on this axis, and after any other."""
    others = frozenset(rule for rule in rules if rule[0][0] != axis)
    named: dict[int, set[Rule]] = {}
    for rule in rules - others:
        named.setdefault(rule[0][1], set()).add(rule[1:])
    return {index: others | rest for index, rest in named.items()}, others
