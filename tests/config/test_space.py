import json
import random
from collections import Counter
from itertools import islice, product

from wbsweep.config.settings import Settings
from wbsweep.config.space import fixed_values, is_excluded, points, swept, trial_count
from wbsweep.config.sweep_file import apply_settings, parse_sweep


def sweep_of(parameters, settings=None, method="grid", **keys):
    sweep = parse_sweep(json.dumps({"method": method, "parameters": parameters, **keys}), "sweep.yaml")
    return apply_settings(sweep, settings or Settings())


def test_a_huge_grid_is_counted_and_begun_without_being_listed():
    wide = {"min": 1, "max": 10**9}
    sweep = sweep_of({"a": {"values": [1, 2]}, "b": wide, "c": wide}, exclude=[{"a": 1}, {"b": 1}, {"c": 2}])
    assert trial_count(sweep) == (10**9 - 1) ** 2
    assert list(islice(points(sweep, 0), 2)) == [{"a": 2, "b": 2, "c": 1}, {"a": 2, "b": 2, "c": 3}]
    assert swept(sweep)["b"] == "1, 2, 3, ..., 1000000000 (1,000,000,000 values)"


def test_exclude_and_variants_agree_with_listing_every_point():
    rng = random.Random(0)
    axes = {"a": [0, 1, 2], "b": [True, "x", None], "c": [[1], [2]], "d": [7]}
    variants = {"small": {"w": 1}, "deep": {"w": 1, "depth": 3}, "wide": {"w": 2}}
    choices = {**axes, "w": [1, 2], "depth": [3], "variant": list(variants)}
    everything = [
        {**dict(zip(axes, values, strict=True)), **variants[label], "variant": label}
        for label, *values in product(variants, *axes.values())
    ]
    for _ in range(100):
        rules = [
            {n: rng.choice(choices[n]) for n in rng.sample(list(choices), rng.randint(2, 3))}
            for _ in range(4)
        ]
        kept = [p for p in everything if not any(all(p.get(n, "") == r[n] for n in r) for r in rules)]
        expected = [{name: value for name, value in p.items() if name != "variant"} for p in kept]
        sweep = sweep_of({n: {"values": v} for n, v in axes.items()}, variants=variants, exclude=rules)
        assert list(points(sweep, 0)) == expected
        assert trial_count(sweep) == len(expected)
        assert sum(not is_excluded(sweep, {n: p[n] for n in p if n != "variant"}) for p in everything) == len(
            kept
        )


def test_variants_reach_nested_parameters_and_fall_back_on_fixed_values():
    model = {"parameters": {"width": {"value": 64}, "act": {"value": "relu"}}}
    variants = {
        "base": {"epochs": 1},
        "wide": {"epochs": 1, "model": {"width": 128}},
        "thin": {"model.width": 8, "epochs": 1},
    }
    sweep = sweep_of({"model": model}, variants=variants)
    assert list(points(sweep, 0)) == [
        {"epochs": 1, "model": {"act": "relu", "width": w}} for w in (64, 128, 8)
    ]
    assert swept(sweep) == {"model.width": "64, 128, 8 (by variant)"}
    assert fixed_values(sweep) == {"model.act": "relu", "epochs": 1}


def test_a_step_is_excluded_by_the_number_that_users_see():
    sweep = sweep_of(
        {"p": {"distribution": "q_uniform", "min": 0, "max": 0.5, "q": 0.1}}, exclude=[{"p": 0.3}]
    )
    assert [params["p"] for params in points(sweep, 0)] == [0, 0.1, 0.2, 0.4]


def test_seeds_replace_a_parameter_and_the_smaller_cap_counts_a_grids_trials():
    parameters = {"seed": {"values": [41, 42, 43]}, "lr": {"values": [1, 2]}}
    sweep = sweep_of(parameters, Settings(seeds=2, seed_offset=10, count=9), run_cap=3)
    assert [tuple(params.values()) for params in points(sweep, 0)] == [(1, 10), (1, 11), (2, 10)]
    assert (trial_count(sweep), swept(sweep), fixed_values(sweep)) == (
        3,
        {"lr": "1, 2", "seed": "10, 11"},
        {},
    )


def test_random_draws_repeat_by_seed_and_honour_variants_exclude_and_seeds():
    parameters = {
        "lr": {"distribution": "log_uniform", "min": -6.9078, "max": 0},
        "batch": {"distribution": "q_log_uniform_values", "min": 8, "max": 256, "q": 8.0},
        "opt": {"values": ["sgd", "adam"]},
    }
    keys = {"variants": {"a": {"w": 1}, "b": {"w": 2}}, "exclude": [{"variant": "a", "opt": "sgd"}]}
    assert trial_count(sweep_of(parameters, method="random", **keys)) is None
    sweep = sweep_of(parameters, Settings(count=600, seeds=2), "random", **keys)
    trials = list(points(sweep, 1))
    assert trials == list(points(sweep, 1)) != list(points(sweep, 2))
    assert len(trials) == trial_count(sweep) == 1200
    assert [{**params, "seed": 1} for params in trials[::2]] == trials[1::2]
    assert {type(params["batch"]) for params in trials} == {int}
    shares = Counter((params["w"], params["opt"]) for params in trials)
    assert set(shares) == {(1, "adam"), (2, "adam"), (2, "sgd")}
    assert min(shares.values()) > 340
    assert 500 < sum(params["lr"] < 0.0316 for params in trials) < 700
    assert swept(sweep)["lr"] == "0.000999955 to 1 (log_uniform)"
