import math
import random
import statistics

import pytest

from tests.history.records import make_record, sweep_text
from tests.results.launches import random_search, trial
from wbsweep.launch.compare import side_of
from wbsweep.results.importance import importance
from wbsweep.results.ranking import best, rank


def sweep(goal="minimize", parameters=None, **settings):
    text = sweep_text(parameters, metric={"name": "loss", "goal": goal})
    return side_of(make_record(sweep_text=text, settings=settings)).sweep


@pytest.mark.parametrize(("goal", "sign"), [("minimize", 1), ("maximize", -1)])
def test_only_a_finished_trial_with_a_finite_value_can_win(goal, sign):
    states = ("running", "failed", "stopped", "pruned", "pending")
    losers = [trial({"x": state}, -9 * sign, state) for state in states]
    losers += [trial({"x": str(value)}, value) for value in (None, math.nan, math.inf, -math.inf)]
    trials = [*losers, trial({"x": 2}, 5 * sign), trial({"x": 1}, 0)]
    assert [group.params["x"] for group in rank(trials, sweep(goal)) if group.complete] == [1, 2]
    assert best(trials, sweep(goal)).params == {"x": 1}
    assert best(losers, sweep(goal)) is None


def test_the_mean_over_all_seeds_wins():
    losses = {"lucky": [0, 9, 9], "steady": [3, 4, 5.5], "diverged": [1, 1, math.nan], "short": [1, 1]}
    losses["huge"] = [1e308, 1.5e308, 1.7e308]
    trials = [
        trial({"x": x, "run": {"seed": seed}}, loss)
        for x, values in losses.items()
        for seed, loss in enumerate(values, 10)
    ]
    trials += [trial({"x": "short", "run": {"seed": 10}}, 1)]  # a seed run twice stands in for no other
    nested = {"x": {"values": list(losses)}, "run": {"parameters": {"seed": {"value": 0}}}}
    groups = rank(trials, sweep(parameters=nested, seeds=3, seed_offset=10, seed_parameter="run.seed"))
    assert [group.params["x"] for group in groups if group.complete] == ["steady", "lucky", "huge"]
    expected = (statistics.mean(losses["steady"]), statistics.stdev(losses["steady"]), 3)
    assert (groups[0].mean, groups[0].std, groups[0].n) == pytest.approx(expected)


def test_importance_finds_the_parameters_that_matter_despite_a_diverged_run():
    trials = random_search(200)
    settings = {name: [each.params[name] for each in trials] for name in trials[0].params}
    shares = importance(settings, [1e30, *(each.metric for each in trials[1:])])
    assert list(shares)[:2] == ["lr", "optimizer"]
    assert shares["lr"] > 0.6
    assert max(shares["dropout"], shares["layers"]) < 0.03
    few = [step / 14 for step in range(14)]
    assert importance({"lr": few}, [abs(lr - 0.6) for lr in few])["lr"] > 0.85


def test_importance_claims_nothing_without_evidence():
    rng = random.Random(0)
    noise = {name: [rng.random() for _ in range(100)] for name in "abc"}
    assert max(importance(noise, [rng.random() for _ in range(100)]).values()) < 0.1
    assert importance({"model": ["a", "b", "c"]}, [1, 2, 3]) == {}
    assert importance({"x": [1, 1, 2, 2]}, [5, 5, 5, 5]) == {}
