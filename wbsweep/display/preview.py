"""What will run, shown before anything is changed."""

import shlex
from collections.abc import Mapping, Sequence

from rich.padding import Padding
from rich.table import Table

from wbsweep.config.space import fixed_values, swept
from wbsweep.config.sweep import Sweep
from wbsweep.display.console import Screen, facts, point
from wbsweep.display.diff import render_diff
from wbsweep.launch.check import Checked
from wbsweep.launch.diff import value_text
from wbsweep.launch.prepare import Prepared
from wbsweep.wording import plural

_LONGEST_VALUE = 300
_MOST_POINTS = 10


def show_check(screen: Screen, checked: Checked) -> None:
    table = facts()
    _add_search(table, checked.sweep, checked.trials)
    screen.print(table)
    _show_values(screen, "Swept", swept(checked.sweep))
    _show_fixed(screen, checked.sweep)
    _show_commands(screen, checked.commands, checked.trials, are_exact=checked.sweep.method == "grid")
    _show_notes(screen, checked.warnings)


def show_preview(screen: Screen, prepared: Prepared) -> None:
    launch, jobs = prepared.launch, prepared.jobs
    record, code = launch.record, launch.record.code
    table = facts()
    _add_search(table, launch.sweep, record.trials, _only_points(prepared))
    if record.relaunch_of and not record.points:
        table.add_row("repeats", record.relaunch_of)
    if prepared.reused:
        origins = ", ".join(sorted({trial.origin or "" for trial in prepared.reused.values()}))
        table.add_row("reused", f"{plural(len(prepared.reused), 'trial')} from {origins}")
    if defaults := prepared.inputs.defaults:
        profile = prepared.inputs.profile
        table.add_row("defaults", f"{defaults}, profile {profile}" if profile else str(defaults))
    marks = [code.branch, "with uncommitted changes" * bool(code.dirty_files), code.clone_url]
    table.add_row("commit", ", ".join([code.commit[:10], *filter(None, marks)]))
    table.add_row("target", ", ".join(filter(None, [record.target, _runs_with(prepared)])))
    table.add_row("at once", _at_once(prepared))
    table.add_row("controller", f"{record.controller} ({prepared.choice.why})")
    table.add_row("W&B", _logging(prepared))
    if jobs.needs.links:
        table.add_row("linked", ", ".join(jobs.needs.links))
    screen.print(table)
    if record.points:
        names = swept(launch.sweep)
        points = [point(params, names) for params in record.points[:_MOST_POINTS]]
        _show_lines(screen, "Points", points, record.trials)
    else:
        _show_values(screen, "Swept", swept(launch.sweep))
    _show_fixed(screen, launch.sweep)
    to_run = record.trials and record.trials - len(prepared.reused)
    _show_commands(screen, prepared.commands, to_run, bool(record.points) or launch.sweep.method == "grid")
    screen.say()
    if prepared.diff is None:
        screen.say(f"This is the first launch of {record.name}.")
    elif prepared.diff.same:
        screen.print(render_diff(prepared.diff))
    else:
        screen.say(f"Changed since {prepared.diff.before}", "bold cyan")
        screen.print(Padding.indent(render_diff(prepared.diff), 2))
    _show_notes(screen, prepared.notes)
    screen.say()


def _add_search(table: Table, sweep: Sweep, trials: int | None, only: str | None = None) -> None:
    table.add_row("sweep", f"{sweep.name} ({sweep.path})")
    table.add_row(
        "search", f"{only or sweep.method}, {'no end' if trials is None else plural(trials, 'trial')}"
    )
    if sweep.metric:
        stopping = ", with early stopping" if sweep.early_terminate else ""
        table.add_row("metric", f"{sweep.metric.goal} {sweep.metric.name}{stopping}")


def _only_points(prepared: Prepared) -> str | None:
    record = prepared.launch.record
    if not record.points:
        return None
    count = len(record.points) // (len(prepared.launch.sweep.seeds) or 1)
    return f"the {f'{count:,} best points' if count > 1 else 'best point'} of {record.relaunch_of}"


def _show_fixed(screen: Screen, sweep: Sweep) -> None:
    _show_values(screen, "Fixed", {name: value_text(value) for name, value in fixed_values(sweep).items()})


def _show_commands(
    screen: Screen, commands: Sequence[Sequence[str]], trials: int | None, are_exact: bool
) -> None:
    lines = [
        _folded(screen, command[1:] if command[0] == "/usr/bin/env" else command) for command in commands
    ]
    _show_lines(screen, "Commands" if are_exact else "Commands, with sample values", lines, trials)


def _folded(screen: Screen, command: Sequence[str]) -> str:
    """On a terminal it breaks between words, in a way that a shell joins again."""
    lines: list[str] = []
    for word in map(shlex.quote, command):
        if lines and (not screen.is_terminal or len(f"    {lines[-1]} {word} \\") <= screen.width):
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return " \\\n    ".join(lines)


def _show_lines(screen: Screen, title: str, lines: Sequence[str], total: int | None) -> None:
    if lines:
        screen.say()
        screen.say(title, "bold cyan")
        for line in lines:
            screen.say(f"  {line}")
        if total is None or total > len(lines):
            screen.say("  ..." if total is None else f"  ... and {total - len(lines):,} more", "dim")


def _show_values(screen: Screen, title: str, values: Mapping[str, str]) -> None:
    if values:
        table = facts()
        for name, text in values.items():
            table.add_row(name, text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]} ...")
        screen.say()
        screen.say(title, "bold cyan")
        screen.print(Padding.indent(table, 2))


def _show_notes(screen: Screen, notes: Sequence[str]) -> None:
    if notes:
        screen.say()
    for note in notes:
        screen.print(f"Note: {note}", style="yellow", soft_wrap=not screen.is_terminal)


def _runs_with(prepared: Prepared) -> str | None:
    return prepared.launch.settings.image if prepared.launch.record.image else prepared.jobs.placement.python


def _at_once(prepared: Prepared) -> str:
    jobs, settings = prepared.jobs, prepared.launch.settings
    running = min(jobs.needs.jobs, settings.num_machines)
    queued = f" of {jobs.needs.jobs:,}" if jobs.needs.jobs > running else ""
    share = settings.gpus_per_trial
    gpus = f"{share:g} GPU{'s' * (share > 1)}" if jobs.placement.num_gpus else "no GPU"
    trials = plural(running * jobs.parallel, "trial")
    return f"{trials} in {plural(running, 'job')}{queued}, {gpus} for each trial"


def _logging(prepared: Prepared) -> str:
    sweep, account = prepared.launch.sweep, prepared.choice.account
    if account is None:
        return "offline; `wbsweep sync` uploads the runs later"
    entity, project = sweep.entity or "your default entity", sweep.project or "the default project"
    return f"{entity}/{project} at {account.server}"
