"""A launch's trials, from wherever they are known: its journals, the history, or the W&B server."""

import itertools
from dataclasses import replace

from wbsweep.agent.journal import FolderReader
from wbsweep.agent.points import point_id
from wbsweep.config.space import points
from wbsweep.launch.handle import Launch
from wbsweep.launch.wandb_runs import trials_on_server
from wbsweep.results.trials import trials_in
from wbsweep.store.trial import Trial, reduced


def trials_of(launch: Launch, reduce: str | None = None) -> list[Trial]:
    """From the journals, or from the history in a clone that has only that."""
    if launch.has_folder:
        launch.refresh()
    return known_trials(launch, reduce or launch.settings.reduce)


def curves_of(launch: Launch) -> dict[str, list[tuple[int, float]]]:
    if not launch.has_folder:
        return {}
    rows = FolderReader(str(launch.folder.fetch(launch.folder.paths.curves))).read_new()
    return {
        row["trial"]: list(map(tuple, row["curve"])) for row in sorted(rows, key=lambda row: row["attempt"])
    }


def unplanned(launch: Launch, known: int) -> int | None:
    """How many trials the controller has yet to choose; None if there is no end."""
    if launch.folder.ledger.sealed or not launch.has_folder:
        return 0
    return launch.record.trials and max(launch.record.trials - known, 0)


def known_trials(launch: Launch, reduce: str) -> list[Trial]:
    """As of the ledger's last refresh."""
    metric = launch.sweep.metric.name if launch.sweep.metric else None
    if not launch.has_folder:
        kept = launch.history.read_results(launch.id) or []
        return [replace(each, metric=reduced(each.metrics, each.best, metric, reduce)) for each in kept]
    if not launch.has_journals:
        trials = trials_on_server(launch)
    else:
        trials = trials_in(launch.folder.ledger, metric, reduce)
    if launch.record.controller == "wandb" and launch.sweep.method == "grid":
        return _with_missing_points(launch, trials)
    return trials


def _with_missing_points(launch: Launch, trials: list[Trial]) -> list[Trial]:
    """One trial for each point: those that the server has not handed out are pending."""
    by_point: dict[str, Trial] = {}
    for trial in sorted(trials, key=lambda trial: not trial.attempts):
        by_point.setdefault(point_id(trial.params), trial)
    grid = ((point_id(params), params) for params in points(launch.sweep, 0))
    # `resume` makes this id the run's, so it must differ from that of the same point in another launch.
    missing = (
        Trial(point_id({launch.id: id}), params, "pending") for id, params in grid if id not in by_point
    )
    return [
        *by_point.values(),
        *itertools.islice(missing, max((launch.record.trials or 0) - len(by_point), 0)),
    ]
