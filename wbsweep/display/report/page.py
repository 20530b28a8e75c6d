"""The report's page. All of a user's text is escaped here, or set as text by the scripts."""

from collections import Counter
from collections.abc import Iterable
from html import escape
from importlib.resources import files
from string import Template

import msgspec

from wbsweep.agent.ledger import STATES
from wbsweep.display.console import duration, number, short_text
from wbsweep.display.history import record_facts
from wbsweep.display.report.data import Curves, charts, tables
from wbsweep.launch.handle import Launch
from wbsweep.launch.trial_folder import trial_folder
from wbsweep.results.table import Ranking, Results, rank_launches
from wbsweep.results.trials import failures_by_cause
from wbsweep.store.trial import Trial
from wbsweep.wording import plural

MOST_CAUSES = 20
MOST_NAMED = 10


def render_report(launch: Launch, results: Results, curves: Curves) -> str:
    from plotly.offline import get_plotlyjs

    record, ranking = launch.record, rank_launches([results])
    data = msgspec.json.encode({"charts": charts(ranking, results.sweep, curves), "tables": tables(ranking)})
    subtitle = [
        record.id,
        f"{results.sweep.method} search",
        f"commit {record.code.commit[:10]}",
        ranking.basis,
    ]
    facts = [*record_facts(record), *_best_folder(launch, ranking)]
    return Template(_asset("page.html")).substitute(
        name=escape(record.name),
        subtitle=escape(" · ".join(subtitle)),
        best=_best(ranking),
        figures=_figures(results.trials),
        failures=_failures(results.trials),
        facts="".join(_entry(name, _linked(text)) for name, text in facts),
        diff=_lines(record.diff) or "<p>This was the first launch of its name.</p>",
        sweep_file=escape(record.sweep_file),
        sweep_text=escape(record.sweep_text),
        data=data.decode().replace("<", "\\u003c"),  # so that nothing in it can end its script element
        style=_asset("page.css"),
        plotly=get_plotlyjs(),
        scripts="\n".join(map(_asset, ["table.js", "plot.js", "parallel.js", "charts.js"])),
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _best(ranking: Ranking) -> str:
    if not (ranking.metric and ranking.rows and ranking.rows[0].place):
        why = "Nothing has finished with the metric yet." if ranking.metric else "The sweep names no metric."
        return f"<h2>No best trial</h2><p>{why}</p>"
    row = ranking.rows[0]
    spread = "" if row.group.std is None else f"± {row.group.std:.2g} "
    source = (
        f"over {plural(row.group.n, 'seed')}" if ranking.over_seeds else f"trial {row.group.trials[0].id}"
    )
    values = "".join(
        f"<li>{escape(name)} <b>{escape(short_text(row.params[name]))}</b></li>"
        for name in ranking.varied
        if name in row.params
    )
    return (
        f"<h2>Best {escape(ranking.metric.name)}</h2>"
        f'<p class="score">{number(row.value)} <small>{spread}{escape(source)}</small></p>'
        f'<ul class="values">{values}</ul>'
    )


def _best_folder(launch: Launch, ranking: Ranking) -> list[tuple[str, str]]:
    best = next((row.group.trials[0] for row in ranking.rows if row.place), None)
    folder = best and trial_folder(launch, best)
    return [("best trial's folder", folder)] if folder else []


def _figures(trials: list[Trial]) -> str:
    counts = Counter(trial.state for trial in trials)
    states = (_entry(state, f"{counts[state]:,}", state) for state in STATES if counts[state])
    compute = duration(sum(trial.seconds for trial in trials))
    return _entry("trials", f"{len(trials):,}") + "".join(states) + _entry("compute", compute)


def _failures(trials: list[Trial]) -> str:
    failures = failures_by_cause(trials)
    parts = []
    for index, failure in enumerate(failures[:MOST_CAUSES]):
        ids = ", ".join(trial.id for trial in failure.trials[:MOST_NAMED])
        parts += [
            f"<details{' open' * (index < 3)}>",
            f"<summary>{plural(len(failure.trials), 'trial')}: {escape(failure.cause)}</summary>",
            f"<p>{escape(ids)}{', ...' * (len(failure.trials) > MOST_NAMED)}</p>",
            f"{_lines(failure.lines)}</details>",
        ]
    if rest := failures[MOST_CAUSES:]:
        parts += [f"<p>And {sum(len(failure.trials) for failure in rest):,} more, of other causes.</p>"]
    return "".join(parts) or "<p>No trial failed.</p>"


def _entry(name: str, html: str, kind: str = "") -> str:
    return f'<div class="{kind}"><dt>{escape(name)}</dt><dd>{html}</dd></div>'


def _linked(text: str) -> str:
    is_address = text.startswith(("https://", "http://"))
    return f'<a href="{escape(text)}">{escape(text)}</a>' if is_address else escape(text)


def _lines(lines: Iterable[str]) -> str:
    text = "\n".join(lines)
    return text and f"<pre>{escape(text)}</pre>"
