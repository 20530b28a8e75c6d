"""The live display while a launch is followed."""

import time
from collections.abc import Callable, Iterable

from rich.console import Group, RenderableType
from rich.text import Text

from wbsweep.config.space import swept
from wbsweep.display.console import Screen, duration, number, point
from wbsweep.display.status import best_text, counts_text
from wbsweep.launch.survey import Survey

_BAR_WIDTH = 24
_MOST_RUNNING = 8
_PIPED_EVERY_S = 15


def render_progress(found: Survey) -> RenderableType:
    total = sum(found.counts.values()) if found.launch.record.trials else 0
    filled = round(_BAR_WIDTH * (1 - found.unfinished / total)) if total else 0
    bar = Text.assemble(("━" * filled, "green"), ("─" * (_BAR_WIDTH - filled), "dim"), " ") if total else ""
    left = "" if found.seconds_left is None else f", about {duration(found.seconds_left)} left"
    lines = [Text.assemble(bar, counts_text(found), left)]
    if best := best_text(found):
        lines.append(Text(f"best: {best}"))
    names = swept(found.launch.sweep)
    for trial in [trial for trial in found.trials if trial.state == "running"][:_MOST_RUNNING]:
        elapsed = duration(max(time.time() - (trial.started or time.time()), 0))
        lines.append(
            Text(
                f"  {trial.id} {elapsed:>7}  {number(trial.metric):>10}  {point(trial.params, names)}", "dim"
            )
        )
    lines += (
        Text(f"  job {job.name} waits: {job.state.detail}", "dim")
        for job in found.jobs[:_MOST_RUNNING]
        if job.state.phase == "queued"
    )
    lines += (Text(f"{trouble.where}: {trouble.message}", "red") for trouble in found.troubles[:3])
    for line in lines:
        line.no_wrap, line.overflow = True, "ellipsis"
    return Group(*lines)


def show_live(
    screen: Screen, surveys: Iterable[Survey], render: Callable[[Survey], RenderableType]
) -> Survey:
    """Returns the last one. A pipe gets a line now and then in place of a display."""
    if not screen.is_terminal:
        shown, next_line = None, time.monotonic() + _PIPED_EVERY_S
        for found in surveys:
            if found.active and time.monotonic() >= next_line and found.counts != shown:
                shown, next_line = found.counts, time.monotonic() + _PIPED_EVERY_S
                screen.print(counts_text(found))
        return found
    from rich.live import Live

    with Live(console=screen, transient=True, auto_refresh=False) as live:
        for found in surveys:
            live.update(render(found), refresh=True)
    return found
