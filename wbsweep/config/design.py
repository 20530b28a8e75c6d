"""The keys that shape an experiment beyond W&B's: `variants`, `exclude` and `run_name`."""

from collections.abc import Iterator
from typing import Any

from wbsweep.agent.macros import RUN_NAME_FIELD, named_values
from wbsweep.agent.points import Params, point_id
from wbsweep.config.distributions import grid_values, listing, position
from wbsweep.config.faults import Faults, choose_from, nearest
from wbsweep.config.nodes import Node
from wbsweep.config.sweep import Sweep

MAX_ENTRIES = 1000


def _by_name(
    sweep: Sweep, node: Node, what: str, faults: Faults, prefix: str = ""
) -> Iterator[tuple[str, Node]]:
    """Entries under dotted names: nested parameters may be written either way."""
    for key, child in node.entries(what, faults).items():
        if prefix + key in sweep.groups:
            yield from _by_name(sweep, child, f"`{prefix}{key}`", faults, f"{prefix}{key}.")
        else:
            yield prefix + key, child


def read_variants(node: Node, sweep: Sweep, faults: Faults) -> dict[str, Params]:
    parameters = {parameter.name: parameter for parameter in sweep.parameters}
    entries = node.entries("`variants`", faults)
    if len(entries) > MAX_ENTRIES:
        faults.add(node.place, f"`variants` is past the limit of {MAX_ENTRIES:,}.", "Split the sweep.")
        return {}
    variants: dict[str, Params] = {label: {} for label in entries}
    for label, entry in entries.items():
        for name, child in _by_name(sweep, entry, f"the variant `{label}`", faults):
            variants[label][name] = child.data(faults)
            if name in parameters and len(parameters[name].values) != 1:
                cause = f"`{name}` is both swept and set by the variant `{label}`."
                faults.add(child.place, cause, "Under `parameters`, remove it or give it one `value`.")
            elif isinstance(child.value, dict) and set(child.value) in ({"value"}, {"values"}):
                faults.add(child.place, "a variant holds plain values.", f"Write `{name}:` and one value.")
    # A fixed parameter is the default for the variants that do not set it.
    defaults = {
        n: v for values in variants.values() for n in values if n in parameters for v in parameters[n].values
    }
    names = {name for values in variants.values() for name in values}
    seen: dict[str, str] = {}
    for label, values in variants.items():
        variants[label] = {**defaults, **values}
        if unset := sorted(names - set(variants[label])):
            cause = f"the variant `{label}` does not set `{unset[0]}`, so its trials get none."
            faults.warn(entries[label].place, cause, nearest(unset[0], values))
        if (twin := seen.setdefault(point_id(variants[label]), label)) != label:
            faults.add(
                entries[label].place, f"the variants `{twin}` and `{label}` are the same.", "Remove one."
            )
    return variants


def read_exclude(node: Node, sweep: Sweep, faults: Faults) -> tuple[Params, ...]:
    if not isinstance(node.value, list) or len(node.value) > MAX_ENTRIES:
        cause = f"`exclude` must be a list of at most {MAX_ENTRIES:,} entries."
        faults.add(node.place, cause, "Write each as `- {lr: 0.1, batch_size: 8}`.")
        return ()
    choices = _choices(sweep)
    rules = []
    for entry in node.value:
        rule = {}
        for name, child in _by_name(sweep, entry, "an entry of `exclude`", faults):
            rule[name] = child.data(faults)
            if name not in choices:
                cause = f"`exclude` names `{name}`, which is not a parameter with separate values."
                faults.add(child.place, cause, choose_from(name, choices))
            elif (index := position(choices[name], rule[name])) is None:
                cause = f"`exclude` gives `{name}` a value that it never has."
                faults.add(child.place, cause, f"Give one of: {listing(choices[name])}.")
            else:
                rule[name] = choices[name][index]
        if entry.value in (None, {}):
            faults.add(entry.place, "an entry of `exclude` is empty.", "Remove it.")
        rules.append(rule)
    return tuple(rules)


def _choices(sweep: Sweep) -> dict[str, Any]:
    """What `exclude` may name, with the values that each can have."""
    choices: dict[str, Any] = {"variant": list(sweep.variants)} if sweep.variants else {}
    for parameter in sweep.parameters:
        if sweep.method == "grid" or parameter.values or parameter.distribution == "int_uniform":
            choices[parameter.name] = grid_values(parameter)
    return {**choices, **sweep.variant_values}


def check_run_name(template: str, sweep: Sweep, place: str, faults: Faults) -> None:
    names = {*sweep.groups, *sweep.variant_values}
    for parameter in sweep.parameters:
        names.add(parameter.name)
        names.update(name for value in parameter.values for name in named_values({parameter.name: value}))
    for name, spec in RUN_NAME_FIELD.findall(template):
        if name not in names:
            faults.add(
                place,
                f"`run_name` uses {{{name}}}, which is not a parameter.",
                choose_from(name, sorted(names)),
            )
        elif not any(_formats(sample, spec) for sample in (1, "text")):
            faults.add(
                place, f"`run_name` has the unknown format `{spec}`.", "Write it as in Python: {lr:.0e}."
            )


def _formats(value: Any, spec: str) -> bool:
    try:
        format(value, spec)
    except ValueError:
        return False
    return True
