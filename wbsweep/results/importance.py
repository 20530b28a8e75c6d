"""How much each parameter matters: the share of the variation in the ranking that it explains alone.

This is the effect size of a Kruskal-Wallis test. It works on places and not on values, so that one run
that diverged does not decide it, and it takes off what chance would explain. It sees no interactions.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean
from typing import Any

MOST_BINS = 10


def importance(settings: Sequence[Any], scores: Sequence[float]) -> float | None:
    """From 0 to 1, given one parameter's value and the score in each trial. None with too few trials."""
    places = _places(scores)
    bins = defaultdict(list)
    for label, place in zip(_bins(settings), places, strict=True):
        bins[label].append(place)
    if not 1 < len(bins) < len(places):
        return None
    middle = fmean(places)
    total = sum((place - middle) ** 2 for place in places)
    if total == 0:
        return 0.0
    explained = sum(len(members) * (fmean(members) - middle) ** 2 for members in bins.values())
    by_chance = (len(bins) - 1) * (total - explained) / (len(places) - len(bins))
    return max((explained - by_chance) / total, 0.0)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e308


def _bins(settings: Sequence[Any]) -> Sequence[Any]:
    """Each value is a bin, unless they are numbers that seldom repeat: then each quantile is."""
    labels = [repr(value) for value in settings]
    if 2 * len(set(labels)) <= len(labels) or not all(map(is_number, settings)):
        return labels
    count = min(MOST_BINS, max(2, math.isqrt(len(settings))))
    return [int(place * count / len(settings)) for place in _places(settings)]


def _places(values: Sequence[float]) -> list[float]:
    """From 0. Equal values share the mean of their places."""
    place_of, taken = {}, 0
    for value, equal in groupby(sorted(values)):
        count = len(list(equal))
        place_of[value] = taken + (count - 1) / 2
        taken += count
    return [place_of[value] for value in values]
