"""The `parameters` of a sweep file."""

import math
from collections.abc import Iterator
from typing import Any

from wbsweep.config.distributions import ARGUMENTS, IN_GRIDS, grid_values
from wbsweep.config.faults import Faults, choose_from, nearest
from wbsweep.config.nodes import Node
from wbsweep.config.sweep import Parameter
from wbsweep.config.typed import read_as

MAX_STEPS = 10**18
_KEYS = ("value", "values", "probabilities", "distribution", "min", "max", "q", "mu", "sigma", "a", "b")
_LISTED = {
    "constant": ("value",),
    "categorical": ("values", "probabilities"),
    "categorical_w_probabilities": ("values", "probabilities"),
}
_TOP_LEVEL = ("method", "metric", "command", "program", "early_terminate", "run_cap", "variants", "exclude")


class _Fault(Exception):
    """The node at fault, what is wrong with the parameter, and the mend."""


def looks_like_parameter(node: Node) -> bool:
    keys = set(node.value) if isinstance(node.value, dict) else set()
    return bool(keys & {"value", "values", "distribution", "parameters"}) or keys >= {"min", "max"}


def read_parameters(
    node: Node, in_grid: bool, faults: Faults, group: tuple[str, ...] = ()
) -> Iterator[Parameter]:
    for key, child in node.entries("`parameters`", faults).items():
        path = (*group, key)
        try:
            spec = _spec(key, child)
            if "parameters" in spec:
                yield from read_parameters(spec["parameters"], in_grid, faults, path)
                continue
            parameter = _parameter(path, child, faults)
            if None in parameter.arguments.values():  # reported already
                continue
            if in_grid and (parameter.distribution not in IN_GRIDS or parameter.probabilities):
                what = (
                    "probabilities"
                    if parameter.probabilities
                    else f"the distribution {parameter.distribution}"
                )
                raise _Fault(
                    child, f"has {what}, which a grid cannot have.", "List `values`, or use `method: random`."
                )
            if in_grid and len(grid_values(parameter)) < len(parameter.values):
                faults.warn(child.place, f"`{parameter.name}` lists a value twice, which a grid runs once.")
            yield parameter
        except _Fault as fault:
            where, cause, mend = fault.args
            faults.add(where.place, f"the parameter `{'.'.join(path)}` {cause}", mend)


def _spec(name: str, node: Node) -> dict[str, Node]:
    if name in _TOP_LEVEL and not looks_like_parameter(node):
        raise _Fault(
            node, "looks like a misplaced top-level key.", "Take away its indent, or give it a `value`."
        )
    if name in _KEYS[:2] and not looks_like_parameter(node):
        raise _Fault(node, "looks like a key of the parameter above it.", "Indent it further.")
    if not name:
        raise _Fault(node, "has no name.", "Give it one.")
    if not isinstance(node.value, dict) or not node.value:
        key = "values" if isinstance(node.value, list) else "value"
        raise _Fault(node, "has no `value`, `values` or distribution.", f"Write `{name}: {{{key}: ...}}`.")
    spec: dict[str, Node] = node.value
    for key, child in spec.items():
        if key == "parameters" and not child.value:
            raise _Fault(child, "has nothing under `parameters`.", "Indent its parameters under that.")
        if key in ("parameters", "value") or (
            key in _KEYS and "parameters" not in spec and not looks_like_parameter(child)
        ):
            continue
        if child.value is None and "values" in spec and not isinstance(spec["values"].value, list):
            raise _Fault(child, "has `values` with no brackets around them.", "Write `values: [a, b]`.")
        if looks_like_parameter(child):
            mend = f"Line it up with `{name}`; or, to nest it, put it under `parameters:` within `{name}`."
            raise _Fault(child, f"has the parameter `{key}` indented under it.", mend)
        raise _Fault(child, f"cannot have the key `{key}`.", nearest(key, set(_KEYS) - {key}) or "Remove it.")
    if "parameters" in spec and "value" in spec:
        raise _Fault(node, "has both `value` and `parameters`.", "Keep one.")
    return spec


def _parameter(path: tuple[str, ...], node: Node, faults: Faults) -> Parameter:
    spec: dict[str, Node] = dict(node.value)
    named = spec.pop("distribution", None)
    distribution = named.text if named else _implied(node)
    allowed = _LISTED.get(distribution) or ARGUMENTS.get(distribution)
    if allowed is None:
        mend = choose_from(distribution, [*ARGUMENTS, *_LISTED])
        raise _Fault(named, f"has the unknown distribution `{distribution}`.", mend)
    for key in spec:
        if key not in allowed:
            mend = f"It takes: {', '.join(allowed)}. Remove `{key}`, or name another `distribution`."
            raise _Fault(
                spec[key], f"has `{key}`, which does not go with the distribution {distribution}.", mend
            )
    required = [key for key in allowed if key in ("value", "values", "min", "max")]
    if missing := [key for key in required if key not in spec]:
        raise _Fault(node, f"has no `{missing[0]}`.", f"The distribution {distribution} needs it.")
    if distribution == "constant":
        return Parameter(path, "constant", (spec["value"].data(faults),))
    if distribution in _LISTED:
        return Parameter(path, "categorical", *_choices(spec, faults))
    arguments: dict[str, Any] = {**ARGUMENTS[distribution], **{k: _number(k, spec[k], faults) for k in spec}}
    if None not in arguments.values():
        _check_arguments(distribution, arguments, node)
    return Parameter(path, distribution, arguments=arguments)


def _implied(node: Node) -> str:
    spec = node.value
    if "values" in spec or "value" in spec:
        return "categorical" if "values" in spec else "constant"
    if "min" not in spec and "max" not in spec:
        raise _Fault(node, "names no `distribution`.", "Add one, such as `distribution: normal`.")
    whole = all(isinstance(spec[key].value, int) for key in ("min", "max") if key in spec)
    return "int_uniform" if whole else "uniform"


def _number(key: str, node: Node, faults: Faults) -> float | None:
    return node.value if type(node.value) is int else read_as(node, float, key, faults)


def _choices(spec: dict[str, Node], faults: Faults) -> tuple[tuple[Any, ...], tuple[float, ...]]:
    node = spec["values"]
    if node.value in (None, []):
        raise _Fault(node, "has empty `values`.", "List at least one value, or remove the parameter.")
    if not isinstance(node.value, list):
        raise _Fault(
            node, "has `values` that are not a list.", "Write `values: [a, b]`, or `value: a` for one."
        )
    values = tuple(node.data(faults))
    if "probabilities" not in spec:
        return values, ()
    node = spec["probabilities"]
    shares = read_as(node, tuple[float, ...], "probabilities", faults)
    if len(shares) != len(values):
        raise _Fault(
            node, f"has {len(values)} values but {len(shares)} probabilities.", "Give one for each value."
        )
    if None not in shares and (min(shares) < 0 or not math.isclose(sum(shares), 1, abs_tol=1e-5)):
        raise _Fault(
            node, "has probabilities that are negative or do not add up to 1.", "Make them add up to 1."
        )
    return values, shares


def _check_arguments(distribution: str, arguments: dict[str, float], node: Node) -> None:
    positive = ["q", "sigma", "a", "b", *(["min"] if distribution.endswith("_values") else [])]
    for key in positive:
        if arguments.get(key, 1) <= 0:
            raise _Fault(
                node.value[key],
                f"has a `{key}` of {arguments[key]}.",
                f"In {distribution} it must be above 0.",
            )
    for key, value in arguments.items():
        if value and not 1e-100 <= abs(value) <= 1e100:
            raise _Fault(node.value[key], f"has a `{key}` outside 1e-100 to 1e100 in size.", "Rescale it.")
    if distribution.endswith("log_normal") and arguments["mu"] + 8 * arguments["sigma"] > 400:
        raise _Fault(node, "would overflow.", "`mu` and `sigma` are those of the natural logarithm.")
    if "min" not in arguments:
        return
    low, high, where = arguments["min"], arguments["max"], node.value["min"]
    if low > high:
        raise _Fault(where, f"has `min` ({low}) above `max` ({high}).", "Swap them.")
    if low == high:
        raise _Fault(where, "has `min` equal to `max`, which W&B refuses.", f"Write `value: {low}`.")
    if distribution == "int_uniform" and (low % 1 or high % 1):
        raise _Fault(where, "has int_uniform with bounds that are not whole.", "Use `distribution: uniform`.")
    if distribution in IN_GRIDS and (high - low) / arguments.get("q", 1) > MAX_STEPS:
        raise _Fault(where, "has more than the limit of 10^18 steps.", "Narrow its range.")
    # As exponents, these would span a sliver just above 1, or reach past 10^13.
    if distribution.endswith("log_uniform") and (
        0 < low < 0.1 or 0 <= low < high <= 1 or high > 30 or low < -700
    ):
        cause = (
            f"seems to give plain bounds to {distribution}, which takes exponents: "
            f"it would search from exp({low:g}) to exp({high:g})."
        )
        raise _Fault(
            where, cause, f"Use `distribution: {distribution}_values`, which takes the bounds themselves."
        )
