"""One ranked table over the trials of one or more launches."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from wbsweep.agent.macros import named_values
from wbsweep.agent.points import Params, flatten, point_id
from wbsweep.config.space import variant_of
from wbsweep.config.sweep import Metric, Sweep
from wbsweep.errors import Refusal
from wbsweep.results.ranking import Group, group_of, merit, over_seeds, score, seeds_finished
from wbsweep.store.trial import Trial


@dataclass(frozen=True)
class Results:
    launch: str
    sweep: Sweep
    reduce: str
    trials: list[Trial]


@dataclass(frozen=True, slots=True)
class Row:
    place: int | None  # None for a group that is not complete
    launch: str | None  # None for a group that spans launches
    params: Params  # under their dotted names
    group: Group
    shown: dict[str, float | None]  # further metrics: the mean of their last values

    @property
    def value(self) -> float | None:
        """A trial that did not finish has no place, but it still shows how far it got."""
        return self.group.trials[0].metric if len(self.group.trials) == 1 else self.group.mean


@dataclass(frozen=True)
class Ranking:
    launches: list[str]
    metric: Metric | None
    reduce: str
    group_by: Sequence[str]
    over_seeds: bool
    shown: Sequence[str]
    names: list[str]  # of the parameters
    varied: list[str]  # those that differ between rows
    rows: list[Row]

    @property
    def grouped(self) -> bool:
        return self.over_seeds or bool(self.group_by)

    @property
    def basis(self) -> str:
        if self.metric is None:
            return "not ranked: the sweep names no metric"
        over_seeds = ", as the mean over seeds" if self.over_seeds else ""
        mean = ", as each group's mean" if self.group_by else over_seeds
        first = "highest" if self.metric.goal == "maximize" else "lowest"
        return f"ranked by the {self.reduce} value of {self.metric.name}{mean}, {first} first"


def rank_launches(
    launches: Sequence[Results], group_by: Sequence[str] = (), show: Sequence[str] = ()
) -> Ranking:
    _check_comparable(launches)
    logged = {name for results in launches for trial in results.trials for name in trial.metrics}
    check_known("metric", show, logged)
    first = launches[0]
    groups = list(_pooled(launches, group_by) if group_by else _points(launches))
    groups.sort(key=lambda entry: merit(entry[1], first.sweep))
    rows = [_row(place, launch, group, show) for place, (launch, group) in enumerate(groups, 1)]
    names = list({name: None for row in rows for name in row.params})
    return Ranking(
        launches=[results.launch for results in launches],
        metric=first.sweep.metric,
        reduce=first.reduce,
        group_by=group_by,
        over_seeds=any(results.sweep.seed_parameter for results in launches),
        shown=show,
        names=names,
        varied=names if group_by or len(rows) == 1 else [name for name in names if _varies(name, rows)],
        rows=rows,
    )


def check_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            mend = f"Choose from: {', '.join(sorted(known))}." if known else f"They have no {kind} yet."
            raise Refusal(f"No trial has a {kind} named '{name}'.", mend)


def _check_comparable(launches: Sequence[Results]) -> None:
    first = launches[0]
    for other in launches[1:]:
        if (ours := _aim(first.sweep)) != (theirs := _aim(other.sweep)):
            raise Refusal(
                f"{first.launch} is to {ours}, but {other.launch} is to {theirs}.",
                "Name one metric for all of them with --minimize or --maximize.",
            )
        if first.reduce != other.reduce:
            raise Refusal(
                f"{first.launch} goes by {first.reduce} values, but {other.launch} by {other.reduce} values.",
                "Choose one with --reduce last or --reduce best.",
            )


def _aim(sweep: Sweep) -> str:
    return f"{sweep.metric.goal} {sweep.metric.name}" if sweep.metric else "rank by no metric"


def _points(launches: Sequence[Results]) -> Iterator[tuple[str | None, Group]]:
    """Launches may differ in their code, so equal points of two launches stay apart."""
    listed = {results.launch for results in launches}
    for results in launches:
        for group in over_seeds(results.trials, results.sweep):
            if not all(trial.origin in listed for trial in group.trials):  # else they stand there already
                yield results.launch, group


def _pooled(launches: Sequence[Results], names: Sequence[str]) -> Iterator[tuple[str | None, Group]]:
    pools: dict[str, tuple[Params, list[tuple[Results, Trial]]]] = {}
    listed = {results.launch for results in launches}
    known: set[str] = set()
    for results in launches:
        for trial in results.trials:
            variant = {"variant": variant_of(results.sweep, trial.params)} if results.sweep.variants else {}
            values = {"launch": results.launch, **variant, **named_values(trial.params)}
            known.update(values)
            if trial.origin not in listed or "launch" in names:
                params = {name: values[name] for name in names if name in values}
                pools.setdefault(point_id(params), (params, []))[1].append((results, trial))
    check_known("parameter", names, known)
    for params, members in pools.values():
        trials = [trial for _, trial in members]
        sweeps = {results.launch: results.sweep for results, _ in members}.values()
        complete = all(sweep.seed_parameter in names or seeds_finished(trials, sweep) for sweep in sweeps)
        yield None, group_of(params, trials, complete)


def _row(place: int, launch: str | None, group: Group, show: Sequence[str]) -> Row:
    params = dict(flatten(group.params))
    return Row(place if group.complete else None, launch, params, group, _means(group, show))


def _means(group: Group, names: Sequence[str]) -> dict[str, float | None]:
    if not names:
        return {}
    counted = [trial for trial in group.trials if score(trial) is not None] or group.trials
    logged = {name: [trial.metrics[name] for trial in counted if name in trial.metrics] for name in names}
    return {name: sum(values) / len(values) if values else None for name, values in logged.items()}


def _varies(name: str, rows: Sequence[Row]) -> bool:
    return any(row.params.get(name) != rows[0].params.get(name) for row in rows)
