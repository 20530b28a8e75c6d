"""Keeping a launch's results beside its record, where they outlive its folder."""

from collections import Counter
from collections.abc import Sequence

from wbsweep.history.results_file import Best, Environment, Summary
from wbsweep.launch.handle import Launch
from wbsweep.results.ranking import best
from wbsweep.store.trial import Trial


def keep_results(launch: Launch, trials: Sequence[Trial], outcome: str) -> None:
    summary = summarize(launch, trials, outcome, environments_of(launch))
    if summary != final_summary(launch):  # trials change only with new jobs, which change the summary
        launch.history.write_results(launch.id, trials, summary)


def summarize(
    launch: Launch, trials: Sequence[Trial], outcome: str, environments: Sequence[Environment] = ()
) -> Summary:
    return Summary(
        outcome=outcome,
        counts=dict(Counter(trial.state for trial in trials)),
        best=_best(launch, trials),
        batches=len(launch.record.batches),
        environments=tuple(environments),
    )


def final_summary(launch: Launch) -> Summary | None:
    """None until the launch has been seen to end, and again once it is resumed."""
    summary = launch.history.read_summary(launch.id)
    return summary if summary and summary.batches == len(launch.record.batches) else None


def environments_of(launch: Launch) -> Sequence[Environment]:
    summary = final_summary(launch)
    return summary.environments if summary else launch.environments()


def _best(launch: Launch, trials: Sequence[Trial]) -> Best | None:
    winner, metric = best(trials, launch.sweep), launch.sweep.metric
    if winner is None or winner.mean is None or metric is None:
        return None
    return Best(metric.name, float(winner.mean), launch.settings.reduce, winner.params)
