"""What the report's scripts draw, as JSON values."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from wbsweep.agent.points import flatten
from wbsweep.config.sweep import Sweep
from wbsweep.display.report.axes import number_axis, parameter_axis, spans_decades
from wbsweep.launch.diff import value_text
from wbsweep.results.importance import importance, is_number
from wbsweep.results.table import Ranking, Row

Curves = Mapping[str, Sequence[tuple[float, float]]]

COLOURED_CURVES = 5
GREY_CURVES = 150
MOST_CHARTED = 16  # parameters; beyond that, the most important ones
MOST_METRICS = 6


def charts(ranking: Ranking, sweep: Sweep, curves: Curves) -> dict[str, Any] | None:
    """The charts show the rows that have a place, which are the first rows of the first table."""
    placed = [row for row in ranking.rows if row.place]
    if ranking.metric is None or not placed:
        return None
    scores = [row.group.mean or 0.0 for row in placed]
    settings = {name: [row.params.get(name) for row in placed] for name in ranking.varied}
    shares = importance(settings, scores)
    charted = sorted(settings, key=lambda name: -shares.get(name, 0))[:MOST_CHARTED]
    distributions = {parameter.name: parameter.distribution for parameter in sweep.parameters}
    return {
        "metric": number_axis(ranking.metric.name, scores, spans_decades(scores)),
        "scores": scores,
        "parameters": [parameter_axis(name, settings[name], distributions.get(name)) for name in charted],
        "importance": list(shares.items())[:MOST_CHARTED],
        "seconds": _finishing_times(ranking, placed),
        "curves": _curves(ranking, curves),
    }


def _finishing_times(ranking: Ranking, placed: list[Row]) -> list[float]:
    """Since the first trial started. A reused trial was there from the start."""
    starts = (trial.started for row in ranking.rows for trial in row.group.trials if trial.started)
    start = min(starts, default=0.0)
    return [round(max(trial.ended or start for trial in row.group.trials) - start, 3) for row in placed]


def _curves(ranking: Ranking, curves: Curves) -> dict[str, Any]:
    drawn: list[dict[str, Any]] = [
        {"place": row.place, "trial": trial.id, "points": points}
        for row in ranking.rows
        for trial in row.group.trials
        if len(points := [point for point in curves.get(trial.id, ()) if is_number(point[1])]) > 1
    ]
    coloured = [curve for curve in drawn if curve["place"] in range(1, COLOURED_CURVES + 1)]
    others = [curve for curve in drawn if curve["place"] not in range(1, COLOURED_CURVES + 1)]
    grey = others[:: math.ceil(len(others) / GREY_CURVES) or 1]
    log = spans_decades([value for curve in (*coloured, *grey) for _, value in curve["points"]])
    return {"coloured": coloured, "grey": grey, "total": len(drawn), "log": log}


def tables(ranking: Ranking) -> list[dict[str, Any]]:
    return [*([_points_table(ranking)] if ranking.grouped else []), _trials_table(ranking)]


def _points_table(ranking: Ranking) -> dict[str, Any]:
    metric = f"mean {ranking.metric.name}" if ranking.metric else "mean"
    rows = [
        [row.place, row.group.mean, row.group.std, row.group.n, *map(row.params.get, ranking.varied)]
        for row in ranking.rows
    ]
    return _table("Points, over their seeds", ["#", metric, "std", "n", *ranking.varied], rows)


def _trials_table(ranking: Ranking) -> dict[str, Any]:
    trials = [(row, trial, dict(flatten(trial.params))) for row in ranking.rows for trial in row.group.trials]
    seed = [name for name in trials[0][2] if name not in ranking.names] if trials else []
    names = [*ranking.varied, *seed]
    metric = [ranking.metric.name] if ranking.metric else []
    logged = {name: None for _, trial, _ in trials for name in trial.metrics if name not in metric}
    further = [name for name in logged if not name.startswith("_")][:MOST_METRICS]
    rows = [
        [
            row.place,
            *[trial.metric] * len(metric),
            *map(values.get, names),
            *map(trial.metrics.get, further),
            f"{trial.state}: {trial.reason}" if trial.state == "failed" else trial.state,
            round(trial.seconds, 2),
            trial.id,
        ]
        for row, trial, values in trials
    ]
    return _table("Trials", ["#", *metric, *names, *further, "state", "seconds", "trial"], rows)


def _table(title: str, columns: list[str], rows: list[list[Any]]) -> dict[str, Any]:
    return {"title": title, "columns": columns, "rows": [[_cell(value) for value in row] for row in rows]}


def _cell(value: Any) -> Any:
    too_long_for_a_browser = isinstance(value, int) and abs(value) > 2**53
    if value is None or isinstance(value, str) or (is_number(value) and not too_long_for_a_browser):
        return value
    return value_text(value)
