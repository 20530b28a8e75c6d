"""Where a launch stands: the summary after a launch, and `status`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from wbsweep.agent.points import Params
from wbsweep.config.space import swept
from wbsweep.controllers.local.hyperband import compute_saved
from wbsweep.display.console import duration, facts, number, point
from wbsweep.launch.advice import advice_after
from wbsweep.launch.job_states import JobStatus
from wbsweep.launch.survey import Survey
from wbsweep.launch.wandb_runs import ServerView
from wbsweep.results.trials import failures_by_cause
from wbsweep.wording import plural

STYLES = {"done": "green", "failed": "red", "running": "cyan", "stopped": "yellow", "incomplete": "yellow"}
_MOST_JOBS = 12
_MOST_NAMED = 5


def counts_text(found: Survey) -> Text:
    counted = [(state, count) for state, count in found.counts.items() if count]
    counted.sort(key=lambda pair: pair[0] != "done")
    return Text(", ").join(
        Text(f"{count:,} {state}", STYLES.get(state, "")) for state, count in counted
    ) or Text("none yet")


def best_text(found: Survey) -> str | None:
    best, sweep = found.best, found.launch.sweep
    if best is None or sweep.metric is None:
        return None
    spread = f" ± {number(best.std)} over {best.n} seeds" if best.std is not None else ""
    where = f" at {values}" if (values := point(best.params, swept(sweep))) else ""
    trial = f", trial {best.trials[0].id}" if len(best.trials) == 1 else ""
    reduce = found.launch.settings.reduce
    return f"{sweep.metric.name} {number(best.mean)}{spread}{where} ({reduce} value{trial})"


def time_left(found: Survey) -> str:
    return "" if found.seconds_left is None else f", about {duration(found.seconds_left)} left"


def render_status(
    found: Survey, server: ServerView | str | None = None, with_jobs: bool = True
) -> RenderableType:
    """`server` is what W&B has, or why that is not known."""
    launch, record = found.launch, found.launch.record
    table = facts()
    table.add_row(
        "launch", Text.assemble(f"{launch.id}: ", (found.outcome, f"bold {STYLES.get(found.outcome, '')}"))
    )
    table.add_row("commit", f"{record.code.commit[:10]} on {record.target}, {record.controller} controller")
    table.add_row("trials", Text.assemble(counts_text(found), _progress(found)))
    for name, text in (*_findings(found), *_server_rows(found, server)):
        table.add_row(name, text)
    if with_jobs:
        for index, line in enumerate(_job_lines(found.jobs)):
            table.add_row("" if index else "jobs", line)
    return Group(table, *_failures(found), *_troubles(found), *_advice(found))


def status_data(found: Survey, server: ServerView | str | None = None) -> dict[str, Any]:
    record, best = found.launch.record, found.best
    ids = [trial.id for trial in best.trials] if best else []
    return {
        "launch": record.id,
        "commit": record.code.commit,
        "target": record.target,
        "controller": record.controller,
        "outcome": found.outcome,
        "counts": found.counts,
        "seconds_left": found.seconds_left,
        "reduce": found.launch.settings.reduce,
        "best": best and {"params": best.params, "metric": best.mean, "trials": ids},
        "jobs": [_job_data(job) for job in found.jobs],
        "troubles": found.troubles,
        "wandb": record.wandb_sweep
        and {"sweep": record.wandb_sweep, "url": record.wandb_url, "server": server},
        "trials": found.trials,
    }


def _job_data(job: JobStatus) -> dict[str, Any]:
    agent = job.agent and {"host": job.agent.host, "python": job.agent.python, "packages": job.agent.packages}
    return {
        "name": job.name,
        "id": job.job.id,
        "target": job.target.settings.target,
        "state": job.state.phase,
        "detail": job.state.detail,
        **(agent or {}),
    }


def _progress(found: Survey) -> str:
    total = sum(found.counts.values())
    if not (found.active and found.launch.record.trials and total):
        return ""
    return f" ({1 - found.unfinished / total:.0%}{time_left(found)})"


def _findings(found: Survey) -> Iterator[tuple[str, RenderableType]]:
    from wbsweep.launch.trial_folder import trial_folder

    launch = found.launch
    if best := best_text(found):
        yield "best", best
    if found.best and (folder := trial_folder(launch, found.best.trials[0])):
        yield "folder", folder
    if (blind := found.without_metric) and launch.sweep.metric:
        logged = sorted({name for trial in blind[:100] for name in trial.metrics})
        if launch.sweep.metric.name in logged:
            hint = "Its last value was NaN or infinite."
        elif logged:
            hint = f"They logged {_some(logged)}."
        else:
            hint = "Log it with wandb.log, or append lines of strict JSON to $WBSWEEP_METRICS."
        text = f"{plural(len(blind), 'trial')} ended with no finite {launch.sweep.metric.name}: "
        yield "no metric", Text(f"{text}{_some([trial.id for trial in blind])}. {hint}", "yellow")
    if reused := Counter(trial.origin for trial in found.trials if trial.origin):
        yield "reused", ", ".join(f"{count:,} from {origin}" for origin, count in reused.items())
    if launch.folder.ledger.closed and not launch.folder.ledger.controller_trouble:
        yield "search", launch.folder.ledger.closed
    if saved := compute_saved(found.trials):
        seconds, share = saved
        amount = f"about {duration(seconds)} of compute ({share:.0%})" if share >= 0.01 else "next to nothing"
        yield "saved", f"{amount} by early stopping"
    if slow := found.slow_imports:
        names, share = slow
        yield "faster", f"Imports took about {share:.0%} of a trial's time. Try --preload {' '.join(names)}"
    environments = {
        (job.agent.python, job.agent.packages) for job in found.jobs if job.agent and job.agent.python
    }
    if len(environments) > 1:
        yield "differs", Text(f"between jobs: {_some(launch.environment_differences())}", "yellow")


def _server_rows(found: Survey, server: ServerView | str | None) -> Iterator[tuple[str, RenderableType]]:
    if url := found.launch.record.wandb_url:
        yield "W&B", url
    if isinstance(server, str):
        yield "", Text(server, "yellow")
    elif server:
        yield "", f"{plural(server.runs, 'run')} on the server"
        for name, points in (("missing", server.missing), ("doubled", server.doubled)):
            if points:
                yield name, Text(f"{len(points):,}: {_points(found, points)}", "yellow")


def _job_lines(jobs: Sequence[JobStatus]) -> Iterator[str]:
    def described(job: JobStatus) -> str:
        phase = "not submitted" if job.state.phase == "absent" else job.state.phase
        return f"{phase} ({job.state.detail})" if job.state.detail else phase

    running = [job for job in jobs if job.state.phase == "running"]
    shown = jobs if len(jobs) <= _MOST_JOBS else running[:_MOST_JOBS]
    for job in shown:
        host = f" on {job.agent.host}" if job.agent else ""
        yield f"{job.name}  {job.job.id or ''}  {described(job)}{host}"
    named = {job.name for job in shown}
    for state, count in Counter(described(job) for job in jobs if job.name not in named).items():
        yield f"{count:,} more {state}" if shown else f"{count:,} {state}"


def _failures(found: Survey) -> Iterator[RenderableType]:
    failures = failures_by_cause(found.trials)
    for failure in failures[:_MOST_NAMED]:
        first = failure.trials[0]
        yield Text(f"\n{plural(len(failure.trials), 'trial')} failed: {failure.cause}", "bold red")
        others = f"; also {_some([trial.id for trial in failure.trials[1:]])}" if failure.trials[1:] else ""
        yield Padding.indent(Text(f"{first.id} {_points(found, [first.params])}{others}"), 2)
        if failure.lines:
            yield Padding.indent(Text("\n".join(failure.lines), "dim"), 4)
        if cure := advice_after(found.launch, failure.lines):
            yield Padding.indent(Text(cure, "yellow"), 2)
    if rest := failures[_MOST_NAMED:]:
        yield Text(f"\nand {sum(len(each.trials) for each in rest):,} more, of other causes", "bold red")


def _troubles(found: Survey) -> Iterator[RenderableType]:
    alike: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for trouble in found.troubles:
        alike.setdefault((trouble.message, trouble.lines), []).append(trouble.where)
    for (message, lines), places in list(alike.items())[:_MOST_NAMED]:
        yield Text(f"\nSTOPPED: {_some(places)}. {message}", "bold red")
        if lines:
            yield Padding.indent(Text("\n".join(lines)), 4)


def _advice(found: Survey) -> Iterator[RenderableType]:
    id, lines = found.launch.id, []
    if found.counts["failed"]:
        lines += [f"wbsweep logs {id} --failed    shows their logs"]
        lines += [f"wbsweep resume {id} --failed  runs them again, on the same code"]
        lines += [f"After a fix, launch anew: --reuse-from {id[:8]} keeps the finished trials."]
    elif found.unfinished and not found.active and found.launch.has_folder:
        lines += [f"wbsweep resume {id}  runs what is not done"]
    if lines:
        yield Text("\n".join(["", *lines]))


def _points(found: Survey, points: Sequence[Params]) -> str:
    names = swept(found.launch.sweep)
    return _some([point(params, names) for params in points], "; ")


def _some(items: Sequence[str], separator: str = ", ") -> str:
    named, further = separator.join(items[:_MOST_NAMED]), len(items) - _MOST_NAMED
    return f"{named} and {further:,} more" if further > 0 else named
