"""The history on the terminal: a table of launches, or one in full."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from rich.padding import Padding

from wbsweep.agent.points import flatten
from wbsweep.config.defaults_file import settings_to_data
from wbsweep.config.settings import Settings
from wbsweep.display.columns import Heading, show_columns, total_width
from wbsweep.display.console import Screen, facts, number
from wbsweep.display.status import STYLES
from wbsweep.history.record import Record
from wbsweep.history.results_file import Best
from wbsweep.launch.diff import value_text
from wbsweep.launch.listing import Entry


def show_entries(screen: Screen, entries: Sequence[Entry], has_more: bool) -> None:
    if not entries:
        screen.say("No launch was found.")
        return
    bests = [entry.summary.best for entry in entries if entry.summary and entry.summary.best]
    metrics = {best.metric for best in bests}
    common = metrics.pop() if len(metrics) == 1 else None
    headings: list[Heading] = [
        *((name, "left") for name in ("launch", "date", "commit", "target")),
        ("trials", "right"),
        ("outcome", "left"),
        (common or "best", "left"),
    ]
    for date_format in ("%Y-%m-%d %H:%M", "%Y-%m-%d"):
        rows = [_row(entry, date_format, with_metric=common is None) for entry in entries]
        if total_width(headings, rows) <= screen.width:
            break
    show_columns(screen, headings, rows, STYLES)
    reduces = {best.reduce for best in bests}
    applies = {
        "The best of a launch goes by each trial's last value.": "last" in reduces,
        "* by each trial's best value": "best" in reduces,
        "+ with uncommitted changes": any(entry.record.code.dirty_files for entry in entries),
        "There are older launches; --limit 0 shows them all.": has_more,
    }
    if notes := [note for note in applies if applies[note]]:
        screen.say("\n".join(["", *notes]), "dim")


def _row(entry: Entry, date_format: str, with_metric: bool) -> list[str]:
    record, best = entry.record, entry.summary and entry.summary.best
    return [
        record.id,
        record.time.astimezone().strftime(date_format),
        record.code.commit[:7] + "+" * bool(record.code.dirty_files),
        record.target,
        _trials(entry),
        _outcome(entry),
        _best(best, with_metric) if best else "",
    ]


def _best(best: Best, with_metric: bool) -> str:
    value = f"{best.value:.4g}*" if best.reduce == "best" else f"{best.value:.4g}"
    return f"{best.metric} {value}" if with_metric else value


def _trials(entry: Entry) -> str:
    """Those that ended as they should, of all."""
    planned = entry.record.trials
    if entry.summary is None:
        return "no end" if planned is None else str(planned)
    counts = entry.summary.counts
    return f"{counts.get('done', 0) + counts.get('pruned', 0)}/{max(planned or 0, sum(counts.values()))}"


def _outcome(entry: Entry) -> str:
    return entry.summary.outcome if entry.summary else "unknown"


def entry_data(entry: Entry) -> dict[str, Any]:
    record, summary = entry.record, entry.summary
    return {
        "launch": record.id,
        "name": record.name,
        "time": record.time,
        "user": record.user,
        "commit": record.code.commit,
        "dirty": bool(record.code.dirty_files),
        "target": record.target,
        "controller": record.controller,
        "trials": record.trials,
        "outcome": _outcome(entry),
        "counts": summary and summary.counts,
        "best": summary and summary.best,
    }


def full_entry_data(entry: Entry) -> dict[str, Any]:
    environments = entry.summary.environments if entry.summary else ()
    return {**entry_data(entry), **asdict(entry.record), "environments": environments}


def show_entry(screen: Screen, entry: Entry) -> None:
    record = entry.record
    table = facts()
    for name, text in (("launch", record.id), *record_facts(record), *_outcome_facts(entry)):
        table.add_row(name, text)
    screen.print(table)
    _show_text(screen, "What changed", "\n".join(record.diff))
    _show_text(screen, record.sweep_file, record.sweep_text)
    _show_text(screen, "Only these points", "\n".join(map(value_text, record.points)))
    screen.say("\nSettings that are not the default", "bold cyan")
    defaults, table = dict(flatten(settings_to_data(Settings()))), facts()
    for name, value in flatten(record.settings):
        if name not in defaults or defaults[name] != value:
            table.add_row(name, value_text(value))
    screen.print(Padding.indent(table, 2))
    for batch in record.batches:
        lines = [f"job {name}: {id or 'not submitted'}" for name, id in batch.jobs.items()]
        lines += [f"{name}: {value_text(value)}" for name, value in flatten(batch.overrides)]
        title = f"Submitted to {batch.target}, {batch.time:%Y-%m-%d %H:%M}"
        _show_text(screen, title, "\n".join([*lines, "", *batch.submissions]))


def record_facts(record: Record) -> list[tuple[str, str]]:
    code = record.code
    known = {
        "launched": f"{record.time:%Y-%m-%d %H:%M:%S %z} by {record.user}",
        "relaunch of": record.relaunch_of,
        "commit": f"{code.commit} ({code.branch})" if code.branch else code.commit,
        "uncommitted": ", ".join(code.dirty_files),
        "cloned from": code.clone_url,
        "target": record.target,
        "image": record.image,
        "controller": record.controller,
        "W&B": record.wandb_url,
        "launcher": ", ".join(f"{name} {version}" for name, version in record.versions.items()),
    }
    return [(name, text) for name, text in known.items() if text]


def _outcome_facts(entry: Entry) -> Iterator[tuple[str, str]]:
    yield "outcome", _outcome(entry)
    if entry.summary is None:
        yield "trials", _trials(entry)
        return
    yield "trials", ", ".join(f"{count:,} {state}" for state, count in entry.summary.counts.items()) or "none"
    if best := entry.summary.best:
        yield "best", f"{best.metric} {number(best.value)} ({best.reduce} value) at {value_text(best.params)}"
    for environment in entry.summary.environments:
        yield "jobs ran", f"Python {environment.python} with {len(environment.packages)} packages"


def _show_text(screen: Screen, title: str, text: str) -> None:
    if text:
        screen.say(f"\n{title}", "bold cyan")
        screen.say("\n".join(f"  {line}".rstrip() for line in text.rstrip().splitlines()))
