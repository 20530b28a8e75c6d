"""The live display while a launch is followed."""

import time
from collections.abc import Callable

from rich.console import Group, RenderableType
from rich.text import Text

from wbsweep.config.space import swept
from wbsweep.display.console import Screen, duration, number, point
from wbsweep.display.status import best_text, counts_text, time_left
from wbsweep.launch.follow import follow
from wbsweep.launch.handle import Launch
from wbsweep.launch.survey import Survey

_BAR_WIDTH = 24
_MOST_RUNNING = 8
_LIVE_EVERY_S = 0.5
_PIPED_EVERY_S = 15


def render_progress(found: Survey) -> RenderableType:
    total = sum(found.counts.values()) if found.launch.record.trials else 0
    filled = round(_BAR_WIDTH * (1 - found.unfinished / total)) if total else 0
    bar = Text.assemble(("━" * filled, "green"), ("─" * (_BAR_WIDTH - filled), "dim"), " ") if total else ""
    lines = [Text.assemble(bar, counts_text(found), time_left(found))]
    if best := best_text(found):
        lines.append(Text(f"best: {best}"))
    lines += (Text(row, "dim") for row in _running_rows(found))
    lines += (
        Text(f"  job {job.name} waits: {job.state.detail}", "dim")
        for job in found.jobs[:_MOST_RUNNING]
        if job.state.phase == "queued"
    )
    lines += (Text(f"{trouble.where}: {trouble.message}", "red") for trouble in found.troubles[:3])
    for line in lines:
        line.no_wrap, line.overflow = True, "ellipsis"
    return Group(*lines)


def _running_rows(found: Survey) -> list[str]:
    sweep, now = found.launch.sweep, time.time()
    names, metric = swept(sweep), sweep.metric.name if sweep.metric else ""
    row = f"  {{:12}} {{:>7}}  {{:>{max(len(metric), 10)}}}  {{}}".format
    rows = []
    for trial in [trial for trial in found.trials if trial.state == "running"][:_MOST_RUNNING]:
        elapsed = duration(max(now - (trial.started or now), 0))
        rows.append(row(trial.id, elapsed, number(trial.metric), point(trial.params, names)))
    return rows and [row("trial", "time", metric, "parameters"), *rows]


def show_live(screen: Screen, launch: Launch, render: Callable[[Survey], RenderableType]) -> Survey:
    """Until the launch has ended. A pipe gets a line now and then in place of a display."""
    if not screen.is_terminal:
        shown = None
        for found in follow(launch, _PIPED_EVERY_S):
            if found.active and shown not in (None, found.counts):
                screen.print(counts_text(found))
            shown = found.counts
        return found
    from rich.live import Live

    with Live(console=screen, auto_refresh=False) as live:
        for found in follow(launch, _LIVE_EVERY_S):
            live.update(render(found), refresh=True)
        live.transient = True  # a summary takes its place; after Ctrl-C none does, so it stays
    return found
