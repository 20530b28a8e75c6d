"""For notebooks: `pandas.DataFrame(wbsweep.load().trials())`."""

from typing import Any, Literal

from wbsweep.agent.points import flatten
from wbsweep.config.defaults_file import find_file
from wbsweep.history.record import Record
from wbsweep.launch.handle import Launch
from wbsweep.launch.locate import Workspace
from wbsweep.launch.standings import results_of
from wbsweep.launch.trials import curves_of
from wbsweep.results.columns import column_names
from wbsweep.results.ranking import best
from wbsweep.results.table import Results

Reduce = Literal["last", "best"] | None
_FIELDS = ("launch", "trial", "state", "metric", "attempts", "reason", "seconds")


class LoadedLaunch:
    """Each call reads afresh, so a running launch can be watched."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self.id = launch.id

    def __repr__(self) -> str:
        return f"<launch {self.id}>"

    @property
    def record(self) -> Record:
        self._launch.reload()
        return self._launch.record

    def trials(self, reduce: Reduce = None) -> list[dict[str, Any]]:
        """One flat dict for each trial: what it is, its parameters, and the last value of each metric."""
        trials = self._results(reduce).trials
        params = [dict(flatten(trial.params)) for trial in trials]
        names = {name for values in params for name in values}
        own = column_names(_FIELDS, names, "wbsweep").values()
        logged = {name for trial in trials for name in trial.metrics}
        metrics = column_names(logged, names.union(own), "metric")
        rows = []
        for trial, values in zip(trials, params, strict=True):
            fields = (
                self.id,
                trial.id,
                trial.state,
                trial.metric,
                trial.attempts,
                trial.reason,
                trial.seconds,
            )
            last = {metrics[name]: value for name, value in trial.metrics.items()}
            rows.append({**dict(zip(own, fields, strict=True)), **values, **last})
        return rows

    def best(self, reduce: Reduce = None) -> dict[str, Any] | None:
        """The winning parameters, as the program gets them; with seeds, those of the best mean."""
        results = self._results(reduce)
        winner = best(results.trials, results.sweep)
        return winner.params if winner else None

    def curves(self) -> list[dict[str, Any]]:
        """The sweep's metric as it was logged, thinned. They are not in the history."""
        curves = curves_of(self._launch).items()
        return [{"trial": id, "step": step, "value": value} for id, curve in curves for step, value in curve]

    def _results(self, reduce: Reduce) -> Results:
        if reduce not in (None, "last", "best"):
            raise ValueError(f"reduce is 'last' or 'best', not {reduce!r}")
        self._launch.reload()
        return results_of(self._launch, reduce)


def load(launch: str | None = None, *, defaults: str | None = None) -> LoadedLaunch:
    """A launch of the repository that holds the working folder: by its id, its start, or the latest.

    `defaults` names the defaults file, if that moves the history folder.
    """
    return LoadedLaunch(Workspace.here(find_file(defaults) if defaults else None).open(launch))
