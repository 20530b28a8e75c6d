"""A ranking as CSV, LaTeX or JSON. Whatever a user wrote stays text in each."""

import csv
import io
import json
from dataclasses import asdict, replace
from typing import Any

from wbsweep.display.results import parameter_columns, score_columns, transposed
from wbsweep.launch.winner import Winner
from wbsweep.results.columns import column_names
from wbsweep.results.table import Ranking, Row

FORMULA_STARTS = ("=", "+", "-", "@")
LATEX_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        # After `\\` or a rule, these would start an argument.
        "[": "{[}",
        "*": "{*}",
    }
)


def as_json(ranking: Ranking) -> dict[str, Any]:
    return {
        "launches": ranking.launches,
        "metric": ranking.metric and asdict(ranking.metric),
        "reduce": ranking.reduce,
        "rows": [_row_as_json(row) for row in ranking.rows],
    }


def winner_as_json(ranking: Ranking, winner: Winner) -> dict[str, Any]:
    return {
        **_row_as_json(winner.row),
        "reduce": ranking.reduce,
        "commit": winner.launch.record.code.commit,
        "command": winner.command,
        "folder": winner.folder,
        "script": "\n".join(winner.script),
        "relaunch": winner.relaunch,
    }


def _row_as_json(row: Row) -> dict[str, Any]:
    return {
        "place": row.place,
        "launch": row.launch,
        "params": row.group.params,
        "metric": row.value,
        "std": row.group.std,
        "n": row.group.n,
        "metrics": row.shown,
        "trials": [
            {"id": trial.id, "state": trial.state, "metric": trial.metric} for trial in row.group.trials
        ],
    }


def as_csv(ranking: Ranking) -> str:
    """Every parameter, and numbers in full."""
    metrics = [ranking.metric.name] if ranking.metric else []
    facts = [_facts(ranking, row) for row in ranking.rows]
    shown = [name for name in ranking.shown if name not in metrics]
    metric_columns = column_names([*metrics, *shown], ranking.names, "metric").values()
    fact_columns = column_names(facts[0] if facts else (), [*ranking.names, *metric_columns], "wbsweep")
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_csv_cell, [*ranking.names, *metric_columns, *fact_columns.values()]))
    for row, own in zip(ranking.rows, facts, strict=True):
        values = [
            *map(row.params.get, ranking.names),
            *[row.value] * len(metrics),
            *map(row.shown.get, shown),
        ]
        writer.writerow(map(_csv_cell, [*values, *own.values()]))
    return text.getvalue()


def _facts(ranking: Ranking, row: Row) -> dict[str, Any]:
    group, first = row.group, row.group.trials[0]
    if ranking.grouped:
        facts: dict[str, Any] = {"std": group.std, "n": group.n, "trials": len(group.trials)}
    else:
        facts = {"trial": first.id, "state": first.state, "seconds": round(first.seconds, 3)}
    return {
        **facts,
        "place": row.place,
        "reduce": ranking.reduce,
        **({"launch": row.launch} if row.launch else {}),
    }


def _csv_cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS):
        return f"'{value}"
    return value


def as_latex(ranking: Ranking) -> str:
    """The terminal's table, less ids and unfinished trials. It needs the booktabs package."""
    finished = replace(ranking, rows=[row for row in ranking.rows if row.group.n or not ranking.metric])
    columns, rows = transposed([*score_columns(finished), *parameter_columns(finished)])
    names = [name for name, _ in columns]
    head, *body = (" & ".join(map(_latex_cell, row)) + r" \\" for row in [names, *rows])
    return "\n".join(
        [
            f"% {' '.join(ranking.basis.split())}",
            rf"\begin{{tabular}}{{{''.join(side[0] for _, side in columns)}}}",
            r"\toprule",
            head,
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            "",
        ]
    )


def _latex_cell(text: str) -> str:
    return " ".join(text.split()).translate(LATEX_ESCAPES)
