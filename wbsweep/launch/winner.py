"""The best point of a ranking, and the commands that run it again."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from wbsweep.agent.macros import envvar_names, expand_command, expand_envvars, params_as_yaml
from wbsweep.agent.points import Params
from wbsweep.errors import Refusal
from wbsweep.launch.check import commands
from wbsweep.launch.handle import Launch
from wbsweep.launch.trial_folder import trial_folder
from wbsweep.launch.trials import trials_of
from wbsweep.results.ranking import best
from wbsweep.results.table import Ranking, Row

# No argument can hold this character, so a pair of them can mark a shell variable's name within one.
_MARK = "\0"
_OUT = f"{_MARK}out{_MARK}"


@dataclass(frozen=True)
class Winner:
    launch: Launch
    row: Row
    command: list[str]  # of its first trial, as the preview shows it
    folder: str | None  # of that trial
    script: list[str]  # shell lines that run that trial in a checkout of the commit
    relaunch: str | None  # None when the launch's own ranking has another winner


def winner_of(ranking: Ranking, launches: Sequence[Launch]) -> Winner:
    if ranking.metric is None:
        raise Refusal("The sweep names no metric, so no trial is best.", "Pass --minimize or --maximize.")
    if not ranking.rows or not ranking.rows[0].place:
        wanted = "point has finished all its seeds" if ranking.over_seeds else "trial has finished"
        raise Refusal(f"No {wanted} with a value of {ranking.metric.name}.", "See `wbsweep status`.")
    row = ranking.rows[0]
    launch = next(launch for launch in launches if launch.id == row.launch)
    trial = row.group.trials[0]
    [command] = commands(launch.sweep.command, launch.sweep.program or "", [trial.params])
    own = best(trials_of(launch), launch.sweep)
    relaunch = f"wbsweep relaunch {launch.id} --top 1" if own and own.params == row.group.params else None
    return Winner(launch, row, command, trial_folder(launch, trial), _script(launch, trial.params), relaunch)


def _script(launch: Launch, params: Params) -> list[str]:
    """Many scripts ignore their arguments and read `wandb.config`, so the parameter file is part of it."""
    sweep, settings = launch.sweep, launch.settings
    variables = {
        name: f"{_MARK}{name}{_MARK}" for name in envvar_names([*sweep.command, *settings.env.values()])
    }
    words = expand_command(
        sweep.command[1:] if sweep.command[:2] == ("${env}", "${interpreter}") else sweep.command,
        params,
        program=sweep.program or "",
        json_file=f"{_OUT}/params.json",
        output_dir=_OUT,
        environ=variables,
    )
    files = {"params.yaml": params_as_yaml(params).splitlines()}
    if "${args_json_file}" in sweep.command:
        files["params.json"] = [json.dumps(params)]
    environment = {
        **{name: expand_envvars(value, variables) for name, value in settings.env.items()},
        "WANDB_SWEEP_PARAM_PATH": f"{_OUT}/params.yaml",
        "WBSWEEP_OUTPUT_DIR": _OUT,
        "WBSWEEP_METRICS": f"{_OUT}/metrics.jsonl",
    }
    return [
        *([f"cd {shlex.quote(settings.workdir)}"] if settings.workdir != "." else []),
        "out=$(mktemp -d)",
        *(f"printf '%s\\n' {shlex.join(lines)} > \"$out\"/{name}" for name, lines in files.items()),
        " ".join(f"{name}={_quoted(value)}" for name, value in environment.items()) + " \\",
        "  " + " ".join(map(_quoted, words)),
    ]


def _quoted(word: str) -> str:
    parts = enumerate(word.split(_MARK))
    return "".join(f'"${part}"' if index % 2 else shlex.quote(part) for index, part in parts if part) or "''"
