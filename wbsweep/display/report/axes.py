"""Where each value stands on a chart's axis, whether it is a number or not."""

import math
from collections.abc import Sequence
from typing import Any

from wbsweep.display.console import short_text
from wbsweep.launch.diff import value_text
from wbsweep.results.importance import is_number

Tick = tuple[float, str]

MOST_STEPS = 12  # a parameter with no more values than this gets them evenly spaced
MOST_TICKS = 18
LONGEST_TICK = 14


def spans_decades(values: Sequence[float]) -> bool:
    return bool(values) and min(values) > 0 and max(values) > 30 * min(values)


def parameter_axis(name: str, values: Sequence[Any], distribution: str | None) -> dict[str, Any]:
    labels = [short_text(value)[:80] for value in values]
    drawn = distribution not in (None, "categorical")
    fractions = drawn and any(isinstance(value, float) for value in values)
    if all(map(is_number, values)) and (len(set(values)) > MOST_STEPS or fractions):
        # Uniform draws that come near 0 span decades too, so the distribution has the last word.
        log = "log" in str(distribution) and min(values) > 0 if drawn else spans_decades(values)
        return {**number_axis(name, values, log), "labels": labels}
    steps = {value_text(value): value for value in values}
    order = sorted(steps, key=lambda text: (0, steps[text]) if is_number(steps[text]) else (1, text))
    positions = {text: position for position, text in enumerate(order)}
    ticks = [(position, _shortened(short_text(steps[text]))) for text, position in positions.items()]
    return {
        "name": name,
        "stepped": True,
        "positions": [positions[value_text(value)] for value in values],
        "ticks": ticks[:: math.ceil(len(ticks) / MOST_TICKS)],
        "labels": labels,
    }


def number_axis(name: str, values: Sequence[float], log: bool) -> dict[str, Any]:
    positions = [math.log10(value) for value in values] if log else list(values)
    low, high = min(positions), max(positions)
    if low == high:
        ticks = [(low, f"{values[0]:g}")]
    elif log and high - low > 1:
        ticks = _powers(low, high)
    elif log:
        ticks = [(math.log10(at), text) for at, text in _round_numbers(min(values), max(values))]
    else:
        ticks = _round_numbers(low, high)
    return {"name": name, "log": log, "positions": positions, "ticks": ticks}


def _powers(low: float, high: float) -> list[Tick]:
    powers = range(math.floor(low), math.ceil(high) + 1)
    ticks = [
        (power + math.log10(digit), f"{float(f'{digit}e{power}'):g}")
        for power in powers[:: math.ceil(len(powers) / 7)]
        for digit in ((1, 3) if high - low < 2.5 else (1,))
    ]
    return [tick for tick in ticks if low <= tick[0] <= high]


def _round_numbers(low: float, high: float) -> list[Tick]:
    least = max(high / 6 - low / 6, abs(high) * 1e-12, 1e-300)
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor >= least)
    counts = range(math.ceil(low / step), math.floor(high / step) + 1)
    return [(count * step, f"{count * step:.12g}") for count in counts]


def _shortened(label: str) -> str:
    """The middle goes, because paths and model names tend to differ at their ends."""
    return label if len(label) <= LONGEST_TICK else f"{label[:4]}…{label[5 - LONGEST_TICK :]}"
