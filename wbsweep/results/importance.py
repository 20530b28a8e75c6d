"""How much each parameter matters: the share of the variation in the ranking that it explains.

This is an analysis of variance. It works on places and not on values, so that one run that diverged does
not decide it, and it takes off what chance would explain. It does not see interactions.
"""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from statistics import fmean
from typing import Any

MOST_BINS = 10
MOST_TRIALS = 2000  # a sample of this size gives the same shares, to a point or two


def importance(settings: Mapping[str, Sequence[Any]], scores: Sequence[float]) -> dict[str, float]:
    """From each parameter's value, and the score, in each trial. Those with too few trials are left out."""
    sample = random.Random(0).sample(range(len(scores)), min(len(scores), MOST_TRIALS))
    places = _places([scores[index] for index in sample])
    centred = [place - (len(places) - 1) / 2 for place in places]
    # Finer bins follow a curve better, but each uses up a trial that other parameters need.
    count = min(MOST_BINS, max(2, math.isqrt(len(sample)), len(sample) // (2 * len(settings) or 1)))
    bins = [(name, _bins([values[index] for index in sample], count)) for name, values in settings.items()]
    # Where a search moved two parameters together, the one that is asked first gets the credit. So each
    # is asked in every position, and as often before another as after it.
    turns = (bins[start:] + bins[:start] for start in range(len(bins)))
    passes = [dict(_shares(order, centred)) for turn in turns for order in (turn, turn[::-1])]
    known = {name: [shares[name] for shares in passes if name in shares] for name in settings}
    means = [(name, fmean(shares)) for name, shares in known.items() if shares]
    return dict(sorted(means, key=lambda pair: -pair[1]))


def _shares(bins: Sequence[tuple[str, Sequence[Any]]], rest: list[float]) -> Iterator[tuple[str, float]]:
    """What each parameter explains of what those before it have left."""
    total, freedom = sum(value**2 for value in rest), len(rest) - 1
    for name, labels in bins:
        if total and 1 < (size := len(set(labels))) <= freedom:
            explained, left = _explain(labels, rest, freedom)
            yield name, max(explained / total, 0.0)
            if explained > 0:
                rest, freedom = left, freedom - (size - 1)


def _explain(labels: Sequence[Any], values: list[float], freedom: int) -> tuple[float, list[float]]:
    """The sum of squares that the bins' means explain beyond chance, and the values less those means."""
    bins = defaultdict(list)
    for label, value in zip(labels, values, strict=True):
        bins[label].append(value)
    means = {label: fmean(members) for label, members in bins.items()}
    left = [value - means[label] for label, value in zip(labels, values, strict=True)]
    explained = sum(len(bins[label]) * mean**2 for label, mean in means.items())
    by_chance = (len(bins) - 1) * sum(value**2 for value in left) / (freedom - len(bins) + 1)
    return explained - by_chance, left


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e308


def _bins(settings: Sequence[Any], count: int) -> Sequence[Any]:
    """Each value is a bin, unless they are numbers that seldom repeat: then each of `count` quantiles is."""
    labels = [repr(value) for value in settings]
    if 2 * len(set(labels)) <= len(labels) or not all(map(is_number, settings)):
        return labels
    return [int(place * count / len(settings)) for place in _places(settings)]


def _places(values: Sequence[float]) -> list[float]:
    """From 0. Equal values share the mean of their places."""
    place_of, taken = {}, 0
    for value, equal in groupby(sorted(values)):
        count = len(list(equal))
        place_of[value] = taken + (count - 1) / 2
        taken += count
    return [place_of[value] for value in values]
