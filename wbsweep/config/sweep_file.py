"""A sweep file: read, joined with the settings, and made ready for W&B."""

import math
import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from wbsweep.agent.macros import DEFAULT_COMMAND
from wbsweep.config.design import check_run_name
from wbsweep.config.faults import Faults
from wbsweep.config.settings import Settings
from wbsweep.config.space import MAX_TRIALS, seeded_parameters
from wbsweep.config.sweep import Parameter, Sweep
from wbsweep.config.sweep_reader import parse_sweep as parse_sweep
from wbsweep.config.yaml_reader import read_text
from wbsweep.errors import Refusal

# Text that W&B's client uploads without quotes, and that its engine then takes for a number.
_SENT_UNQUOTED = re.compile(r"(?!0)[-+]?(\d+[eE][-+]?\d+|(\d+\.\d*|\.\d+)[eE]\d+)")


def read_sweep(path: Path) -> Sweep:
    return parse_sweep(read_text(path), str(path))


def apply_settings(sweep: Sweep, settings: Settings) -> Sweep:
    sweep = replace(
        sweep,
        program=settings.program or sweep.program,
        run_cap=min(filter(None, (settings.count, sweep.run_cap)), default=None),
        entity=settings.entity or sweep.entity,
        project=settings.project or sweep.project,
    )
    if settings.seeds:
        seeds = range(settings.seed_offset, settings.seed_offset + settings.seeds)
        sweep = _repeated(sweep, settings.seed_parameter, seeds)
    if settings.run_name:
        faults = Faults()
        check_run_name(settings.run_name, sweep, sweep.path, faults)
        faults.refuse_if_any()
    return sweep


def _repeated(sweep: Sweep, name: str, seeds: range) -> Sweep:
    if seeds[MAX_TRIALS:]:
        raise Refusal(f"`seeds` is past the limit of {MAX_TRIALS:,} trials in a launch.", "Use fewer seeds.")
    if name in sweep.groups or name in sweep.variant_values or any(name in rule for rule in sweep.exclude):
        raise Refusal(
            f"The seeds cannot go to `{name}`: a group, variant or `exclude` in {sweep.path} has it.",
            "Remove it there, or choose another name with --seed-parameter.",
        )
    seed = Parameter(sweep.path_of(name), "constant", (seeds[0],))
    others = (parameter for parameter in sweep.parameters if parameter.name != name)
    return replace(sweep, parameters=(*others, seed), seed_parameter=name, seeds=tuple(seeds))


def is_launchable(sweep: Sweep) -> bool:
    return bool(sweep.program) or "${program}" not in sweep.command


def needs_local_controller(sweep: Sweep) -> str | None:
    """Why the W&B server cannot pick this sweep's trials, if it cannot."""
    if sweep.variants:
        return "the sweep has variants"
    if sweep.exclude:
        return "the sweep has `exclude`"
    if sweep.seeds and sweep.method != "grid":
        return f"W&B cannot repeat the points of a {sweep.method} search over seeds"
    for parameter in sweep.parameters:
        if any(map(_changed_by_server, parameter.values)):
            return f"W&B would change a value of `{parameter.name}` (text such as '1e5', or inf or NaN)"
    return None


def _changed_by_server(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_changed_by_server, value.values() if isinstance(value, dict) else value))
    if isinstance(value, str):
        return bool(_SENT_UNQUOTED.fullmatch(value))
    return isinstance(value, float) and not math.isfinite(value)  # it hands out trials as JSON


def for_wandb(sweep: Sweep) -> dict[str, Any]:
    """The configuration to upload. Ranges name their distribution, so the server guesses nothing."""
    parameters: dict[str, Any] = {}
    for parameter in seeded_parameters(sweep):
        group = parameters
        for key in parameter.path[:-1]:
            group = group.setdefault(key, {"parameters": {}})["parameters"]
        group[parameter.path[-1]] = _wandb_parameter(parameter)
    config = {
        "name": sweep.name,
        **sweep.for_server,
        "method": sweep.method,
        "program": sweep.program,
        "command": None if sweep.command == DEFAULT_COMMAND else list(sweep.command),
        "entity": sweep.entity,
        "project": sweep.project,
        "run_cap": sweep.run_cap,
        "metric": sweep.metric and _given({**asdict(sweep.metric), **sweep.for_server.get("metric", {})}),
        "early_terminate": sweep.early_terminate
        and _given({"type": "hyperband", **asdict(sweep.early_terminate)}),
        "parameters": parameters,
    }
    return _given(config)


def _wandb_parameter(parameter: Parameter) -> dict[str, Any]:
    if parameter.distribution == "constant":
        return {"value": parameter.values[0]}
    if parameter.values:
        return _given(
            {"values": list(parameter.values), "probabilities": list(parameter.probabilities) or None}
        )
    whole = parameter.distribution == "int_uniform"
    arguments = {key: int(value) if whole else value for key, value in parameter.arguments.items()}
    return {"distribution": parameter.distribution, **arguments}


def _given(entries: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value is not None}
