"""Noticing that the search cannot see the metric that it depends on."""

import re
from pathlib import Path

from wbsweep.agent.layout import LaunchPaths
from wbsweep.agent.ledger import Attempt, Ledger
from wbsweep.config.sweep import Sweep

# One trial may well end without a value, as when a script skips a setting that makes no sense.
ENOUGH_TRIALS = 3
LONG_ENOUGH_S = 10  # for a value to be seen before the trial ends
FIRST_FLUSHING_WANDB = (0, 31)


def why_blind(sweep: Sweep, paths: LaunchPaths, ledger: Ledger, first_seen: dict[str, int]) -> str | None:
    """`first_seen` holds, for each trial, the step count at which its metric was first seen live."""
    metric = sweep.metric
    if not metric or not (sweep.method == "bayes" or sweep.early_terminate or metric.target is not None):
        return None
    lasts = {trial.id: last for trial in ledger.trials.values() if not trial.origin and (last := trial.last)}
    done = {id: attempt for id, attempt in lasts.items() if attempt.reason == "done"}
    if len(done) < ENOUGH_TRIALS and not (ledger.sealed and 0 < len(done) == len(ledger.trials)):
        return None
    logged = {name for attempt in lasts.values() if attempt.reading for name in attempt.reading.metrics}
    if metric.name not in logged:
        others = f"They logged: {', '.join(sorted(logged)[:20])}." if logged else "They logged nothing."
        return (
            f"Trials finish without logging {metric.name!r}, so the search would be blind. {others} "
            "Correct metric.name, or log it with wandb.log or as JSON lines in $WBSWEEP_METRICS."
        )
    if sweep.early_terminate and not any(steps < _steps(lasts[id]) for id, steps in first_seen.items()):
        unseen = [attempt for attempt in done.values() if _steps(attempt) > 1 and _is_long(attempt)]
        if len(unseen) >= ENOUGH_TRIALS and (version := _old_wandb(paths, ledger, unseen[0])):
            return (
                f"{metric.name!r} is seen only when a trial ends, so none can be stopped early: wandb "
                f"{version} holds logged values back. Give trials wandb 0.31 or later, and launch again."
            )
    return None


def _steps(attempt: Attempt) -> int:
    return attempt.reading.steps if attempt.reading else 0


def _is_long(attempt: Attempt) -> bool:
    return (attempt.ended or 0) - (attempt.started or 0) >= LONG_ENOUGH_S


def _old_wandb(paths: LaunchPaths, ledger: Ledger, attempt: Attempt) -> str | None:
    agent = ledger.agents.get(attempt.agent)
    if not agent or not agent.packages:
        return None
    packages = Path(paths.environments, agent.packages).read_text()
    found = re.search(r"^wandb==((\d+)\.(\d+).*)", packages, re.MULTILINE)
    return found[1] if found and (int(found[2]), int(found[3])) < FIRST_FLUSHING_WANDB else None
