"""A sweep file's top-level keys."""

from collections import Counter
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from wbsweep.config.command import read_command
from wbsweep.config.design import read_exclude, read_variants
from wbsweep.config.faults import Faults, harmless, nearest
from wbsweep.config.fields import Positive, RunCap
from wbsweep.config.nodes import Node
from wbsweep.config.parameters import looks_like_parameter, read_parameters
from wbsweep.config.space import trial_count
from wbsweep.config.sweep import Hyperband, Metric, Sweep
from wbsweep.config.typed import read_as
from wbsweep.config.yaml_reader import parse_yaml

_TEXTS = ("name", "sweep_name", "description", "program", "entity", "project", "docker_image")
_SIMPLE_KEYS: dict[str, Any] = {
    "method": Literal["grid", "random", "bayes"],
    "run_cap": RunCap,
    "seeds": Positive,
    **dict.fromkeys((*_TEXTS, "profile", "run_name", "apiVersion", "kind"), str),
}
_KEYS = (*_SIMPLE_KEYS, "parameters", "command", "metric", "early_terminate", "variants", "exclude")
_UNDER = {"goal": "metric", **dict.fromkeys(("min_iter", "max_iter", "eta"), "early_terminate")}
_IMPUTE: dict[str, Any] = {
    "impute": Literal["latest", "best", "worst"],
    "impute_while_running": Literal["latest", "best", "worst", "false"],
}


@lru_cache(maxsize=8)  # a preview reads the last launch's text more than once, and it is often the same
def parse_sweep(text: str, path: str) -> Sweep:
    faults = Faults()
    root = parse_yaml(text, path, faults)
    top = {key: node for key, node in root.entries("a sweep file", faults).items() if node.value is not None}
    if not isinstance(root.value, dict | None):
        faults.refuse_if_any()
    for key in top:
        if key not in _KEYS:
            _report_unknown(key, top[key], faults)
    simple = {key: read_as(top[key], kind, key, faults) for key, kind in _SIMPLE_KEYS.items() if key in top}
    _check_required(top, simple.get("method"), root.place, faults)

    absent, before = Node(None, root.place), len(faults.found)
    parameters = tuple(read_parameters(top.get("parameters", absent), simple.get("method") == "grid", faults))
    for name, uses in Counter(parameter.name for parameter in parameters).items():
        if uses > 1:
            faults.add(
                top["parameters"].place, f"`{name}` is both a dotted and a nested parameter.", "Keep one."
            )
    parameters_are_sound = len(faults.found) == before
    metric, impute = _read_metric(top["metric"], faults) if "metric" in top else (None, {})
    sweep = Sweep(
        path=path,
        text=text,
        name=simple.get("sweep_name") or simple.get("name") or Path(path).stem,
        method=simple.get("method", "random"),
        parameters=parameters,
        command=read_command(top.get("command"), faults),
        program=simple.get("program"),
        metric=metric,
        early_terminate=_read_hyperband(top["early_terminate"], faults) if "early_terminate" in top else None,
        run_cap=simple.get("run_cap"),
        entity=simple.get("entity"),
        project=simple.get("project"),
        image=simple.get("docker_image"),
        settings={key: simple[key] for key in ("profile", "seeds", "run_name") if key in simple},
        for_server={
            "metric": impute,
            **{key: simple[key] for key in ("name", "description") if key in simple},
        },
    )
    sweep = replace(sweep, variants=read_variants(top.get("variants", absent), sweep, faults))
    if "exclude" in top and parameters_are_sound:
        sweep = replace(sweep, exclude=read_exclude(top["exclude"], sweep, faults))
        if not faults.found and _nothing_left(sweep):
            faults.add(top["exclude"].place, "`exclude` leaves no trial.", "Remove some of its entries.")
    faults.refuse_if_any()
    return replace(sweep, warnings=tuple(faults.warnings))


def _nothing_left(sweep: Sweep) -> bool:
    # Whatever the method, the grid of the parameters that `exclude` names tells.
    named = tuple(p for p in sweep.parameters if any(p.name in rule for rule in sweep.exclude))
    return trial_count(replace(sweep, method="grid", parameters=named)) == 0


def _report_unknown(key: str, node: Node, faults: Faults) -> None:
    if key in ("job", "scheduler"):
        cause = f"`{key}` makes this a W&B Launch sweep, which wbsweep does not run."
        faults.add(node.place, cause, "Remove it, and name the script in `program`.")
    elif key in _UNDER:
        faults.add(node.place, f"`{key}` is outside `{_UNDER[key]}`.", f"Indent it under `{_UNDER[key]}:`.")
    elif looks_like_parameter(node) and not node.anchored:
        faults.add(
            node.place, f"the parameter `{key}` is outside `parameters`.", "Indent it under `parameters:`."
        )
    elif not node.anchored:
        faults.warn(
            node.place,
            f"`{harmless(key)}` is not a key that wbsweep knows, and is left out.",
            nearest(key, _KEYS),
        )


def _check_required(top: dict[str, Node], method: str | None, place: str, faults: Faults) -> None:
    def missing(key: str, place: str, cause: str, mend: str) -> None:
        if key not in top:
            typos = [f"Rename `{k}` to `{key}`." for k in top if k not in _KEYS and nearest(k, [key])]
            faults.add(place, cause, typos[0] if typos else mend)

    mend = "Add `method: grid`, `random` or `bayes`."
    if top.keys() & {"target", "link", "profiles"} and "parameters" not in top:
        mend = "It looks like a defaults file, which goes after -d."
    missing("method", place, "the sweep has no `method`.", mend)
    if not any(key in top and top[key].value for key in ("variants", "seeds", "parameters")):
        top.pop("parameters", None)
        missing(
            "parameters", place, "the sweep has no `parameters`.", "Add `parameters: {lr: {values: [0.1]}}`."
        )
    mend = "Add `metric: {name: loss, goal: minimize}`, with a name that the script logs."
    if method == "bayes":
        missing("metric", top["method"].place, "`method: bayes` needs a `metric`.", mend)
    if "early_terminate" in top:
        missing("metric", top["early_terminate"].place, "`early_terminate` needs a `metric`.", mend)


def _read_metric(node: Node, faults: Faults) -> tuple[Metric | None, dict[str, str]]:
    if not isinstance(node.value, dict):
        faults.add(node.place, "`metric` must be a mapping.", "Write `metric: {name: loss, goal: minimize}`.")
        return None, {}
    entries = dict(node.value)
    impute = {k: read_as(entries.pop(k), _IMPUTE[k], f"metric.{k}", faults) for k in _IMPUTE if k in entries}
    return read_as(replace(node, value=entries), Metric, "metric", faults), impute


def _read_hyperband(node: Node, faults: Faults) -> Hyperband | None:
    entries = node.entries("`early_terminate`", faults)
    kind = entries.pop("type", Node(None, node.place))
    read_as(kind, Literal["hyperband"], "early_terminate.type", faults)
    bands: Hyperband | None = read_as(replace(node, value=entries), Hyperband, "early_terminate", faults)
    if bands and not (bands.min_iter or (bands.max_iter and bands.s)):
        faults.add(node.place, "`early_terminate` has no rungs.", "Give `min_iter`, or `max_iter` and `s`.")
    elif bands and bands.max_iter and not bands.s:
        faults.warn(
            node.place, "`max_iter` is left out, for it needs `s`.", "The rungs come from `min_iter`."
        )
        return replace(bands, max_iter=None)
    return bands
