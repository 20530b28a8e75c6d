"""What will run, shown before anything is changed."""

import shlex
from collections.abc import Mapping, Sequence

from rich.padding import Padding
from rich.table import Table

from wbsweep.config.space import fixed_values, swept
from wbsweep.config.sweep import Sweep
from wbsweep.display.console import Screen, facts
from wbsweep.display.diff import render_diff
from wbsweep.launch.check import Checked
from wbsweep.launch.diff import value_text
from wbsweep.launch.prepare import Prepared
from wbsweep.wording import plural

_LONGEST_VALUE = 300


def show_check(screen: Screen, checked: Checked) -> None:
    table = facts()
    _add_search(table, checked.sweep, checked.trials)
    screen.print(table)
    _show_points(screen, checked.sweep, checked.commands, checked.trials)
    _show_notes(screen, checked.warnings)


def show_preview(screen: Screen, prepared: Prepared) -> None:
    launch, jobs = prepared.launch, prepared.jobs
    record, code = launch.record, launch.record.code
    table = facts()
    _add_search(table, launch.sweep, record.trials)
    if prepared.reused:
        origins = ", ".join(sorted({trial.origin or "" for trial in prepared.reused.values()}))
        table.add_row("reused", f"{plural(len(prepared.reused), 'trial')} from {origins}")
    if defaults := prepared.inputs.defaults:
        table.add_row(
            "defaults", f"{defaults}" + f", profile {prepared.inputs.profile}" * bool(prepared.inputs.profile)
        )
    marks = [code.branch, "with uncommitted changes" * bool(code.dirty_files), code.clone_url]
    table.add_row("commit", ", ".join([code.commit[:10], *filter(None, marks)]))
    table.add_row("target", ", ".join(filter(None, [record.target, _runs_with(prepared)])))
    table.add_row("at once", _at_once(prepared))
    table.add_row("controller", f"{record.controller} ({prepared.choice.why})")
    table.add_row("W&B", _logging(prepared))
    if jobs.needs.links:
        table.add_row("linked", ", ".join(jobs.needs.links))
    screen.print(table)
    _show_points(
        screen, launch.sweep, prepared.commands, record.trials and record.trials - len(prepared.reused)
    )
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


def _add_search(table: Table, sweep: Sweep, trials: int | None) -> None:
    table.add_row("sweep", f"{sweep.name} ({sweep.path})")
    table.add_row("search", f"{sweep.method}, {'no end' if trials is None else plural(trials, 'trial')}")
    if sweep.metric:
        table.add_row(
            "metric",
            f"{sweep.metric.goal} {sweep.metric.name}"
            + ", with early stopping" * bool(sweep.early_terminate),
        )


def _show_points(screen: Screen, sweep: Sweep, commands: Sequence[Sequence[str]], trials: int | None) -> None:
    _show_values(screen, "Swept", swept(sweep))
    _show_values(screen, "Fixed", {name: value_text(value) for name, value in fixed_values(sweep).items()})
    if commands:
        screen.say()
        screen.say("Commands" if sweep.method == "grid" else "Commands, with sample values", "bold cyan")
        for command in commands:
            screen.say(f"  {shlex.join(command).removeprefix('/usr/bin/env ')}")
        if trials is None or trials > len(commands):
            screen.say("  ..." if trials is None else f"  ... and {trials - len(commands):,} more", "dim")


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
        screen.say(f"Note: {note}", "yellow")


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
