"""A launch's results, ready to be ranked."""

import contextlib
from dataclasses import replace

from wbsweep.config.sweep import Metric
from wbsweep.errors import Refusal, WbsweepError
from wbsweep.launch.handle import Launch
from wbsweep.launch.kept_results import final_summary
from wbsweep.launch.survey import survey
from wbsweep.launch.trials import trials_of
from wbsweep.results.table import Results, check_known
from wbsweep.store.trial import reduced


def results_of(launch: Launch, reduce: str | None = None, metric: Metric | None = None) -> Results:
    """By the launch's own metric and `reduce`, unless others are given."""
    if not launch.has_folder and not launch.history.results_path(launch.id).exists():
        raise Refusal(
            f"Neither the folder nor the results of {launch.id} are here.",
            f"Where it was made, run `wbsweep status {launch.id}` once it has ended, and commit the history.",
        )
    if launch.has_folder and not final_summary(launch):
        with contextlib.suppress(WbsweepError):  # the journals have the results without the target's word
            survey(launch)  # which keeps them, if the launch has ended
    own = launch.sweep.metric
    if metric is None or (own and (own.name, own.goal) == (metric.name, metric.goal)):
        reduce = reduce or launch.settings.reduce
        if reduce == "best" and not launch.has_journals:
            raise Refusal(f"{launch.id} has no journals, so only last values.", "Use --reduce last.")
        return Results(launch.id, launch.sweep, reduce, trials_of(launch, reduce))
    if reduce == "best":
        raise Refusal(
            f"Best values are kept only for the metric and goal of {launch.id}.", "Use --reduce last."
        )
    trials = trials_of(launch)
    check_known("metric", [metric.name], {name for trial in trials for name in trial.metrics})
    trials = [replace(trial, metric=reduced(trial.metrics, None, metric.name, "last")) for trial in trials]
    return Results(launch.id, replace(launch.sweep, metric=metric), "last", trials)
