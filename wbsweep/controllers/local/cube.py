"""The search space as a unit cube: each axis holds the quantiles of one parameter, or the variants."""

import functools
import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from wbsweep.agent.points import Params
from wbsweep.config.distributions import position, quantile
from wbsweep.config.space import assemble, variant_of
from wbsweep.config.sweep import Parameter, Sweep
from wbsweep.controllers.local.gaussian_process import Array

TABLE_SIZE = 1025
TAIL = 1e-3  # of a distribution without bounds, left out at each end


class Range:
    """A numeric distribution. A table of its quantiles maps values back onto the axis."""

    is_ordered = True

    def __init__(self, parameter: Parameter) -> None:
        self._parameter = parameter
        self._tail = 0.0 if "min" in parameter.arguments else TAIL
        grid = np.linspace(0, 1, TABLE_SIZE)
        self._values, level = np.unique([float(self.value(u)) for u in grid], return_inverse=True)
        self.levels = np.bincount(level, grid) / np.bincount(level)  # the middle of each value's stretch
        self._rounded = self.levels[level] if len(self.levels) < TABLE_SIZE else None

    def value(self, u: float) -> Any:
        return quantile(self._parameter, self._tail + float(u) * (1 - 2 * self._tail))

    def locate(self, value: Any) -> float:
        slack = 1e-6 * (self._values[-1] - self._values[0])
        if not self._values[0] - slack <= value <= self._values[-1] + slack:
            raise ValueError
        return float(np.interp(value, self._values, self.levels))

    def columns(self, u: Array) -> Array:
        if self._rounded is not None:
            u = self._rounded[np.rint(u * (TABLE_SIZE - 1)).astype(int)]
        return u[:, None]


class Choice:
    """A list of values. Numbers are ordered; any two other values are equally far apart."""

    def __init__(self, values: Sequence[Any], weights: Sequence[float] = ()) -> None:
        pairs = [pair for pair in zip(values, weights or [1] * len(values), strict=True) if pair[1]]
        self.is_ordered = all(type(value) in (int, float) for value, _ in pairs)
        self._values, weights = zip(*(sorted(pairs) if self.is_ordered else pairs), strict=True)
        shares = np.divide(weights, sum(weights))
        self._edges = np.cumsum(shares)[:-1]
        self.levels = np.cumsum(shares) - shares / 2

    def value(self, u: float) -> Any:
        return self._values[np.searchsorted(self._edges, u)]

    def locate(self, value: Any) -> float:
        if (index := position(self._values, value)) is None:
            raise ValueError
        return float(self.levels[index])

    def columns(self, u: Array) -> Array:
        index, size = np.searchsorted(self._edges, u)[:, None], len(self._values)
        columns: Array = (index + 0.5) / size if self.is_ordered else (index == np.arange(size)) / np.sqrt(2)
        return columns


class Cube:
    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep
        self._parameters = [each for each in sweep.parameters if len(each.values) != 1]
        self.axes = [
            Choice(each.values, each.probabilities) if each.values else Range(each)
            for each in self._parameters
        ]
        self._variants = Choice(list(sweep.variants) or [None])
        if sweep.variants or not self.axes:
            self.axes.append(self._variants)
        widths = [axis.columns(np.zeros(1)).shape[1] for axis in self.axes]
        self.axis_of_column = np.repeat(np.arange(len(widths)), widths)

    def params(self, at: Array) -> Params:
        values = {p.path: axis.value(u) for p, axis, u in zip(self._parameters, self.axes, at, strict=False)}
        return assemble(self._sweep, values, self._variants.value(at[-1]))

    def locate(self, params: Params) -> list[float] | None:
        """None for a point outside the space, as a reused trial's may be."""
        try:
            values = [functools.reduce(operator.getitem, each.path, params) for each in self._parameters]
            variant = variant_of(self._sweep, params)
            return [axis.locate(value) for axis, value in zip(self.axes, [*values, variant], strict=False)]
        except (KeyError, TypeError, ValueError):
            return None

    def features(self, positions: Array) -> Array:
        """What the model sees: equal for positions that give the same point."""
        return np.hstack([axis.columns(u) for axis, u in zip(self.axes, positions.T, strict=True)])

    def lattice(self) -> Iterator[Array]:
        """Every point of a finite space."""
        return map(np.array, itertools.product(*(axis.levels for axis in self.axes)))
