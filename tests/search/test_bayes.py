"""The engine alone: thousands of suggestions are too many to make through the command."""

import itertools
import json
import math
import random
import statistics

import pytest

from wbsweep.config.distributions import ARGUMENTS, quantile
from wbsweep.config.space import points
from wbsweep.config.sweep_file import parse_sweep
from wbsweep.controllers.local.bayes import Bayes
from wbsweep.controllers.local.outcomes import Outcome, point_key

SQUARE = {"x": {"min": 0.0, "max": 1.0}, "y": {"min": 0.0, "max": 1.0}}


def bayes(parameters, **more):
    sweep = {"program": "t.py", "method": "bayes", "metric": {"name": "loss"}, "parameters": parameters}
    return parse_sweep(json.dumps({**sweep, **more}), "sweep.yaml")


def search(sweep, loss, rounds, at_once=1, seed=0, known=()):
    engine = Bayes(sweep, seed)
    outcomes = {point_key(sweep, each.params): each for each in known}
    found = []
    for _ in range(rounds):
        for params in list(itertools.islice(engine.suggest(outcomes), at_once)):
            found.append(Outcome(params, loss(**params)))
            outcomes[point_key(sweep, params)] = found[-1]
    return found


def bowl(x, y):
    return (x - 0.7) ** 2 + (y - 0.2) ** 2


def lowest(found):
    return min(each.loss for each in found)


@pytest.mark.parametrize("distribution", ARGUMENTS)
def test_every_distribution_is_searched_within_its_range(distribution):
    given = {"min": 1, "max": 200 if distribution == "int_uniform" else 5, "q": 0.01, "a": 2, "b": 3}
    arguments = {name: given[name] for name in ARGUMENTS[distribution] if name in given}
    sweep = bayes({"x": {"distribution": distribution, **arguments}})
    low, near, goal, far, high = (quantile(sweep.parameters[0], u) for u in (0, 0.28, 0.3, 0.32, 1))
    found = search(sweep, lambda x: (x - goal) ** 2, 14)
    assert all(low <= each.params["x"] <= high and type(each.params["x"]) is type(goal) for each in found)
    assert near <= min(found, key=lambda each: each.loss).params["x"] <= far


def test_a_finite_space_is_used_up_without_repeats():
    sweep = bayes(
        {
            "net": {"parameters": {"depth": {"min": 1, "max": 4}, "act": {"values": ["relu", None, [1, 2]]}}},
            "never": {"values": ["a", "b"], "probabilities": [1, 0]},
            "fixed": {"value": 7},
        },
        variants={"small": {"width": 8}, "large": {"width": 64, "heads": 4}},
        exclude=[{"net.depth": 4, "variant": "large"}],
    )
    found = search(sweep, lambda net, width, **_: net["depth"] / width, rounds=10, at_once=3)
    drawn = {json.dumps(params) for params in itertools.islice(points(sweep, 0), 2000)}
    assert len(drawn) == 4 * 3 * 2 - 3
    assert sorted(json.dumps(each.params) for each in found) == sorted(drawn)


def test_points_suggested_together_keep_away_from_running_ones_and_each_other():
    sweep = bayes(SQUARE)
    known = search(sweep, lambda x, y: math.sin(9 * x) + math.cos(7 * y), 7)
    first = search(sweep, lambda x, y: None, 1, at_once=3, known=known)
    second = search(sweep, lambda x, y: None, 1, at_once=3, known=known + first)
    spots = [list(each.params.values()) for each in first + second]
    assert min(itertools.starmap(math.dist, itertools.combinations(spots, 2))) > 0.03
    assert lowest(search(sweep, bowl, rounds=4, at_once=8)) < 1e-3


def test_a_region_that_fails_is_left_alone():
    runs = [
        search(bayes(SQUARE), lambda x, y: math.inf if x > 0.6 else bowl(x, y), 30, seed=seed)
        for seed in range(3)
    ]
    assert statistics.median(map(lowest, runs)) < 0.02  # 0.01 at the edge of the region
    assert sum(each.params["x"] > 0.7 for run in runs for each in run[15:]) <= 12  # of 45
    for run in runs:  # three failures in a row would stop an agent
        marks = "".join("x" if each.loss == math.inf else "." for each in run)
        assert "xxx" not in marks.lstrip("x")


def test_chance_failures_do_not_poison_the_search():
    luck = random.Random(1)
    runs = [
        search(bayes(SQUARE), lambda x, y: math.inf if luck.random() < 0.2 else bowl(x, y), 35, seed=seed)
        for seed in range(3)
    ]
    assert statistics.median(map(lowest, runs)) < 1e-3


def test_diverged_trials_do_not_hide_the_differences_among_the_others():
    runs = [
        search(
            bayes(SQUARE), lambda x, y: 10 ** (300 * x) if x > 0.8 or y > 0.6 else bowl(x, y), 35, seed=seed
        )
        for seed in range(3)
    ]
    assert statistics.median(map(lowest, runs)) < 1e-3


@pytest.mark.parametrize("loss", [math.inf, 0.0, -3.0])
def test_results_that_say_nothing_still_bring_new_points(loss):
    found = search(bayes(SQUARE), lambda x, y: loss, 12)
    assert len({each.params["x"] + 2 * each.params["y"] for each in found}) == 12


def test_thousands_of_earlier_trials_inform_the_search_unless_outside_its_space():
    sweep = bayes(SQUARE)
    known = [Outcome(params, bowl(**params)) for params in itertools.islice(points(sweep, 1), 5000)]
    strangers = [Outcome(params, -9.0) for params in ({"x": 3, "y": 1}, {"x": "a", "y": 1}, {"z": 1})]
    assert lowest(search(sweep, bowl, 1, at_once=2, known=known + strangers)) < lowest(known)
