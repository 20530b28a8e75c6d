"""Slips that wbsweep has a cure for: named before a launch where they can be, or else beside the failure."""

import os
import re
from collections.abc import Iterator, Sequence

from wbsweep.config.settings import Settings
from wbsweep.config.sweep import Sweep
from wbsweep.launch.handle import Launch

ENDLESS = "This sweep has no end. Give it one with --count N, or end it with `wbsweep stop`."
_OTHER_LANGUAGES = (".sh", ".bash", ".jl", ".r", ".js", ".lua", ".pl", ".rb")
_SOUNDS_GOOD = re.compile(
    r"(?i)(?<![a-z])(acc|accuracy|f1|auc|auroc|map|iou|bleu|reward|return|score)(?![a-z])"
)
_MISSING_FILE = re.compile(r"No such file or directory: '([^'/][^']*)'")
_CURES = {
    "ignored explicit argument": "For flags that take no value, use ${args_argparse} in `command`.",
    "--hydra-help": "Hydra takes no --name=value: use ${args_hydra} in `command`.",
    "not a git repository": "A trial's folder is no git repository. The commit is in $WANDB_GIT_COMMIT.",
}


def advice_before(sweep: Sweep, settings: Settings, trials: int | None) -> Iterator[str]:
    words = [word for word in sweep.command if word != "${env}"]
    if trials is None and settings.time_budget is None:
        yield ENDLESS
    if words[:2] == ["${interpreter}", "${program}"] and (sweep.program or "").lower().endswith(
        _OTHER_LANGUAGES
    ):
        yield f'Python gets {sweep.program}. To run it alone: command: ["${{program}}", "${{args}}"]'
    if sweep.metric and _SOUNDS_GOOD.search(sweep.metric.name) and "goal" not in sweep.text:
        yield f"With no `goal`, {sweep.metric.name} is minimized. Is `goal: maximize` meant?"
    if words[:2] == ["uv", "run"]:
        yield "`uv run` builds an environment for every trial. Plain `python` uses the repository's .venv."


def advice_after(launch: Launch, lines: Sequence[str]) -> str | None:
    """From the end of a failed trial's log."""
    text = "\n".join(lines)
    if missing := _MISSING_FILE.search(text):
        path = os.path.normpath(os.path.join(launch.settings.workdir, missing[1]))
        if (launch.root / path).exists() and not path.startswith(".."):
            return f"The checkout has {path}. If git ignores it, trials get it through `link`."
    return next((cure for sign, cure in _CURES.items() if sign in text), None)
