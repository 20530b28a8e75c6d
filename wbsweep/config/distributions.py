"""W&B's distributions, with the values that its engine gives."""

import json
import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from wbsweep.agent.points import point_id
from wbsweep.config.sweep import Parameter

_BOUNDS: dict[str, float | None] = {"min": None, "max": None}
_BELL: dict[str, float | None] = {"mu": 0, "sigma": 1}
_QUANTIZABLE: dict[str, dict[str, float | None]] = {
    "uniform": _BOUNDS,
    "log_uniform": _BOUNDS,
    "log_uniform_values": _BOUNDS,
    "normal": _BELL,
    "log_normal": _BELL,
    "beta": {"a": 1, "b": 1},
}
# Each distribution of numbers, with its arguments and their defaults; None where there is none.
ARGUMENTS = {
    "int_uniform": _BOUNDS,
    **_QUANTIZABLE,
    **{f"q_{name}": {**arguments, "q": 1} for name, arguments in _QUANTIZABLE.items()},
    "inv_log_uniform": _BOUNDS,
    "inv_log_uniform_values": _BOUNDS,
}
IN_GRIDS = ("constant", "categorical", "int_uniform", "q_uniform")


def quantile(parameter: Parameter, u: float) -> Any:
    """The value that a share `u` of all draws lies below: a uniform `u` gives a draw."""
    if parameter.probabilities:
        shares = list(accumulate(parameter.probabilities))
        return parameter.values[bisect_right(shares, min(u, 1 - 1e-12) * shares[-1])]
    if parameter.values or parameter.distribution == "int_uniform":
        values = parameter.values or grid_values(parameter)
        return values[min(int(u * len(values)), len(values) - 1)]
    value = _continuous(parameter.distribution.removeprefix("q_"), parameter.arguments, u)
    step = parameter.arguments.get("q")
    return round(value / step) * _whole(step) if step else value


def _continuous(name: str, arguments: dict[str, float], u: float) -> float:
    if name == "beta":
        from scipy.special import betaincinv

        return float(betaincinv(arguments["a"], arguments["b"], u))
    if name.endswith("normal"):
        from statistics import NormalDist

        value = arguments["mu"] + arguments["sigma"] * NormalDist().inv_cdf(min(max(u, 1e-12), 1 - 1e-12))
        return math.exp(value) if name == "log_normal" else value
    low, high = arguments["min"], arguments["max"]
    if name == "log_uniform":
        return math.exp(low + u * (high - low))
    if name == "inv_log_uniform":
        return math.exp(-high + u * (high - low))
    # In W&B's engine inv_log_uniform_values comes to the same as log_uniform_values.
    value = low + u * (high - low) if name == "uniform" else low * (high / low) ** u
    return float(min(max(value, low), high))


def _whole(number: float) -> float:
    """The W&B server hands out 32.0 as 32, which is what a batch size needs."""
    return int(number) if number == int(number) else number


@dataclass(frozen=True)
class Steps(Sequence[float]):
    """`numpy.arange`, to the last bit, without the memory."""

    start: float
    stop: float
    step: float

    def __len__(self) -> int:
        return math.ceil((self.stop - self.start) / self.step)

    def __getitem__(self, index: Any) -> Any:
        return self.start + range(len(self))[index] * ((self.start + self.step) - self.start)


def grid_values(parameter: Parameter) -> Sequence[Any]:
    arguments = parameter.arguments
    if parameter.distribution == "int_uniform":
        return range(int(arguments["min"]), int(arguments["max"]) + 1)
    if parameter.distribution == "q_uniform":
        return Steps(_whole(arguments["min"]), arguments["max"], _whole(arguments["q"]))
    return parameter.distinct_values


def same_value(one: Any, other: Any) -> bool:
    """As a user sees it: 0.3 is 0.1 + 0.2 and 1 is 1.0, but true is not 1."""
    if {type(one), type(other)} in ({float}, {int, float}):
        return math.isclose(one, other, rel_tol=1e-12) or (math.isnan(one) and math.isnan(other))
    return bool(one == other) and point_id({"": one}) == point_id({"": other})


def position(values: Sequence[Any], wanted: Any) -> int | None:
    if not isinstance(values, range | Steps):
        return next((index for index, value in enumerate(values) if same_value(value, wanted)), None)
    if type(wanted) not in (int, float) or not math.isfinite(wanted):
        return None
    index = round((wanted - values.start) / values.step)
    near = 0 <= index < len(values) and abs(values[index] - wanted) < values.step * 1e-6
    return index if near else None


def describe(parameter: Parameter, in_grid: bool) -> str:
    """In a few words, with the values that trials get rather than their logarithms."""
    name, arguments = parameter.distribution, parameter.arguments
    if parameter.values or in_grid:
        weights = f" (weights {listing(parameter.probabilities)})" if parameter.probabilities else ""
        return listing(grid_values(parameter) if in_grid else parameter.values) + weights
    if "min" in arguments:
        spread = f"{_brief(quantile(parameter, 0))} to {_brief(quantile(parameter, 1))}"
    elif "mu" in arguments:
        spread = f"95% from {quantile(parameter, 0.025):.4g} to {quantile(parameter, 0.975):.4g}"
    else:
        spread = f"0 to 1, a={arguments['a']:g}, b={arguments['b']:g}"
    steps = f" in steps of {arguments['q']:g}" if "q" in arguments else ""
    return f"{spread}{steps} ({name})"


def listing(values: Sequence[Any]) -> str:
    if len(values) <= 8:
        return ", ".join(map(_brief, values))
    return f"{listing([values[i] for i in range(3)])}, ..., {_brief(values[-1])} ({len(values):,} values)"


def _brief(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    plain = isinstance(value, str) and value.isprintable() and value and "," not in value
    text = value if plain else json.dumps(value, ensure_ascii=False)
    return str(text if len(text) <= 60 else f"{text[:57]}...")
