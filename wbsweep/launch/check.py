"""The sweep file and the settings, read and checked with no git, network or program."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wbsweep.agent.macros import expand_command
from wbsweep.agent.points import Params
from wbsweep.config.defaults_file import load_settings
from wbsweep.config.settings import Settings
from wbsweep.config.space import points, trial_count
from wbsweep.config.sweep import Sweep
from wbsweep.config.sweep_file import apply_settings, is_launchable, read_sweep
from wbsweep.launch.advice import advice_before
from wbsweep.launch.job_script import check_job_template


@dataclass(frozen=True)
class Inputs:
    sweep: Sweep  # with the settings applied
    settings: Settings
    files: tuple[Path, ...] = ()  # whose uncommitted changes do not count
    defaults: Path | None = None
    profile: str | None = None


@dataclass(frozen=True)
class Checked:
    sweep: Sweep
    trials: int | None
    commands: list[list[str]]
    warnings: list[str]


def read_inputs(
    sweep_file: Path, defaults: Path | None, profile: str | None, flags: dict[str, Any]
) -> Inputs:
    sweep = read_sweep(sweep_file)
    settings = load_settings(defaults, profile, flags, sweep)
    check_job_template(settings, settings.setup)
    files = (sweep_file, *filter(None, [defaults]))
    return Inputs(
        apply_settings(sweep, settings), settings, files, defaults, profile or sweep.settings.get("profile")
    )


def with_separate_seeds(campaign: Sequence[Inputs]) -> list[Inputs]:
    """Each sweep's seeds begin where those of the one before it end."""
    offset, separated = campaign[0].settings.seed_offset, []
    for inputs in campaign:
        settings = replace(inputs.settings, seed_offset=offset)
        sweep = apply_settings(read_sweep(inputs.files[0]), settings)
        separated.append(replace(inputs, sweep=sweep, settings=settings))
        offset += settings.seeds or 0
    return separated


def check(inputs: Inputs, show: int) -> Checked:
    sweep = inputs.sweep
    trials = trial_count(sweep)
    warnings = [*sweep.warnings, *advice_before(sweep, inputs.settings, trials)]
    if not is_launchable(sweep):
        warnings.append("The sweep file names no program, so launching it needs --program.")
    first = itertools.islice(points(sweep, inputs.settings.seed or 0), show)
    return Checked(sweep, trials, commands(sweep.command, sweep.program or "PROGRAM", first), warnings)


def commands(command: Sequence[str], program: str, trials: Iterable[Params]) -> list[list[str]]:
    """By the agent's own code. What only a job knows is left as its macro."""
    unknown = {"json_file": "${args_json_file}", "output_dir": "${output_dir}"}
    return [expand_command(command, params, program=program, environ=None, **unknown) for params in trials]
