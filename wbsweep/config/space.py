"""The trials that a sweep stands for. Points share their lists and mappings: do not change them."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice
from typing import Any

from wbsweep.agent.macros import named_values
from wbsweep.agent.points import Params, point_id
from wbsweep.config.distributions import describe, grid_values, listing, position, quantile, same_value
from wbsweep.config.grid import MAX_AXES, Grid, Rule
from wbsweep.config.sweep import Parameter, Sweep
from wbsweep.errors import Refusal

MAX_TRIALS = 100_000
_MAX_EXCLUDED_DRAWS = 20_000

Values = dict[tuple[str, ...], Any]  # by path
Axes = dict[tuple[str, ...], Sequence[Any]]


def trial_count(sweep: Sweep) -> int | None:
    """None for a sweep with no end."""
    if sweep.method != "grid":
        return sweep.run_cap and sweep.run_cap * (len(sweep.seeds) or 1)
    total = sum(grid.count() for _, grid in _grids(sweep, _axes(sweep)))
    return min(total, sweep.run_cap or total)


def points(sweep: Sweep, seed: int) -> Iterator[Params]:
    """A grid in the order of W&B's engine, one variant after another; else random draws."""
    if sweep.method == "grid":
        return islice(_grid_points(sweep), sweep.run_cap)
    draws = islice(_draws(sweep, random.Random(seed)), sweep.run_cap)
    return chain.from_iterable(with_seeds(sweep, params) for params in draws)


def assemble(sweep: Sweep, values: Values, variant: str | None = None) -> Params:
    """The point with these values. Fixed parameters may be left out."""
    chosen = {parameter.path: parameter.values[0] for parameter in sweep.parameters if parameter.values}
    chosen.update(values)
    if variant is not None:
        chosen.update((sweep.path_of(name), value) for name, value in sweep.variants[variant].items())
    params: Params = {}
    # W&B's engine sorts by name, and puts nested parameters last.
    for path in sorted(chosen, key=lambda path: (len(path) > 1, ".wbnest".join(path))):
        group = params
        for key in path[:-1]:
            group = group.setdefault(key, {})
        group[path[-1]] = chosen[path]
    return params


def with_seeds(sweep: Sweep, params: Params) -> list[Params]:
    if sweep.seed_parameter is None:
        return [params]
    return [_with_value(params, sweep.path_of(sweep.seed_parameter), seed) for seed in sweep.seeds]


def is_excluded(sweep: Sweep, params: Params) -> bool:
    if not sweep.exclude:
        return False
    values = {"variant": variant_of(sweep, params), **named_values(params)}
    return any(_has_all(values, entry) for entry in sweep.exclude)


def variant_of(sweep: Sweep, params: Params) -> str | None:
    own = point_id(
        {name: value for name, value in named_values(params).items() if name in sweep.variant_values}
    )
    return next((label for label, values in sweep.variants.items() if point_id(values) == own), None)


def fixed_values(sweep: Sweep) -> dict[str, Any]:
    varied = swept(sweep)
    fixed = {p.name: quantile(p, 0) for p in seeded_parameters(sweep) if p.name not in varied}
    return fixed | {name: values[0] for name, values in sweep.variant_values.items() if name not in varied}


def swept(sweep: Sweep) -> dict[str, str]:
    """Each name that varies, with a few words on how, in the order of the file."""
    in_grid = sweep.method == "grid"
    found = {
        parameter.name: describe(parameter, in_grid)
        for parameter in seeded_parameters(sweep)
        if not (parameter.values or in_grid) or len(grid_values(parameter)) > 1
    }
    for name, values in sweep.variant_values.items():
        distinct = grid_values(Parameter((name,), "categorical", tuple(values)))
        if len(distinct) > 1 or len(values) < len(sweep.variants):
            found[name] = f"{listing(distinct)} (by variant)"
    return found


def seeded_parameters(sweep: Sweep) -> list[Parameter]:
    """The parameters, with the seeds as the values of one of them."""
    return [
        replace(p, distribution="categorical", values=sweep.seeds) if p.name == sweep.seed_parameter else p
        for p in sweep.parameters
    ]


def _with_value(params: Params, path: tuple[str, ...], value: Any) -> Params:
    return {**params, path[0]: _with_value(params.get(path[0], {}), path[1:], value) if path[1:] else value}


def _variants(sweep: Sweep) -> list[str | None]:
    return [*sweep.variants] or [None]


def _axes(sweep: Sweep) -> Axes:
    parameters = sorted(seeded_parameters(sweep), key=lambda parameter: parameter.path)
    axes = {p.path: grid_values(p) for p in parameters if len(p.values) != 1}
    if len(axes) > MAX_AXES:
        raise Refusal(
            f"{sweep.path} sweeps more than the limit of {MAX_AXES} parameters in a grid.", "Fix some."
        )
    return axes


def _grids(sweep: Sweep, axes: Axes) -> Iterator[tuple[str | None, Grid]]:
    """Each variant's grid, less what the entries of `exclude` that fit the variant cut from it."""
    numbered = {".".join(path): (number, values) for number, (path, values) in enumerate(axes.items())}

    def cut(entry: Params) -> Rule:
        pairs = ((numbered[n][0], position(numbered[n][1], entry[n])) for n in entry if n in numbered)
        return tuple(sorted((axis, index) for axis, index in pairs if index is not None))

    entries = [(cut(entry), {n: entry[n] for n in entry if n not in numbered}) for entry in sweep.exclude]
    grid = cache(partial(Grid, [len(values) for values in axes.values()]))
    for variant in _variants(sweep):
        given = {"variant": variant, **named_values(assemble(sweep, {}, variant))}
        yield variant, grid(frozenset(rule for rule, rest in entries if _has_all(given, rest)))


def _has_all(values: Params, wanted: Params) -> bool:
    return all(name in values and same_value(values[name], wanted[name]) for name in wanted)


def _grid_points(sweep: Sweep) -> Iterator[Params]:
    axes = _axes(sweep)
    for variant, grid in _grids(sweep, axes):
        for indexes in grid:
            values = {path: axes[path][index] for path, index in zip(axes, indexes, strict=True)}
            yield assemble(sweep, values, variant)


def _draws(sweep: Sweep, rng: random.Random) -> Iterator[Params]:
    parameters = sorted((p for p in sweep.parameters if len(p.values) != 1), key=lambda p: p.path)
    variants, excluded = _variants(sweep), 0
    while excluded < _MAX_EXCLUDED_DRAWS:
        values = {parameter.path: quantile(parameter, rng.random()) for parameter in parameters}
        params = assemble(sweep, values, variants[int(rng.random() * len(variants))])
        excluded = excluded + 1 if is_excluded(sweep, params) else 0
        if not excluded:
            yield params
    raise Refusal(
        f"In {sweep.path}, `exclude` leaves next to nothing to draw.", "Remove some of its entries."
    )
