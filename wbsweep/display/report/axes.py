"""Where each value stands on a chart's axis, whether it is a number or not."""

import math
from collections.abc import Sequence
from typing import Any

from wbsweep.launch.diff import value_text
from wbsweep.results.importance import is_number

MOST_STEPS = 12  # a parameter with no more values than this gets them evenly spaced
MOST_TICKS = 24
LONGEST_TICK = 20


def is_logarithmic(values: Sequence[float]) -> bool:
    return bool(values) and min(values) > 0 and max(values) > 30 * min(values)


def parameter_axis(name: str, values: Sequence[Any]) -> dict[str, Any]:
    if all(map(is_number, values)) and len(set(values)) > MOST_STEPS:
        return number_axis(name, values)
    labels = [value_text(value) for value in values]
    order = {
        label: (0, value) if is_number(value) else (1, label)
        for label, value in zip(labels, values, strict=True)
    }
    positions = {label: position for position, label in enumerate(sorted(order, key=order.__getitem__))}
    ticks = list(positions.items())[:: math.ceil(len(positions) / MOST_TICKS)]
    return {
        "name": name,
        "stepped": True,
        "positions": [positions[label] for label in labels],
        "ticks": [[position, _shortened(label)] for label, position in ticks],
    }


def number_axis(name: str, values: Sequence[float]) -> dict[str, Any]:
    if not is_logarithmic(values):
        return {"name": name, "positions": list(values)}
    positions = [math.log10(value) for value in values]
    powers = range(math.floor(min(positions)), math.ceil(max(positions)) + 1)
    digits = (1, 3) if len(powers) <= 4 else (1,)
    ticks = [
        (power + math.log10(digit), f"{float(f'{digit}e{power}'):g}")
        for power in powers[:: math.ceil(len(powers) / 8)]
        for digit in digits
    ]
    inside = [tick for tick in ticks if min(positions) <= tick[0] <= max(positions)]
    return {"name": name, "positions": positions, "ticks": inside}


def _shortened(label: str) -> str:
    """The middle goes, because paths and model names tend to differ at their ends."""
    return label if len(label) <= LONGEST_TICK else f"{label[:7]}…{label[8 - LONGEST_TICK :]}"
