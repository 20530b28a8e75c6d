"""`history` and a preview, as the history grows. Every launch has the same name, which is the hard case."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

from benchmarks.harness import Row, medians, scratch_project
from wbsweep.history.folder import History, new_launch_id


def fill(project, launches):
    """One real launch, and older copies of its record and results."""
    project.grid(xs=range(12))
    history = History(project.root / "sweep_history")
    record = history.read(project.launch())
    results = history.results_path(record.id).read_bytes()
    for age in range(1, launches):
        copy = replace(record, id=new_launch_id(record.name), time=record.time - timedelta(hours=age))
        history.add(copy, ["x"], {})
        history.results_path(copy.id).write_bytes(results)
    project.commit()
    assert len(project.json("history")) == launches


def rows(scale=1):
    many, fewer = max(int(5000 * scale), 10), max(int(500 * scale), 1)
    with scratch_project() as large, scratch_project() as small, scratch_project() as new:
        for project, launches in ((large, many), (small, fewer), (new, 1)):
            fill(project, launches)
        for words in (["history"], ["history", "--json"], ["history", "--where", "x=99"]):
            seconds = medians(partial(large.run, *words), partial(small.run, *words))
            yield Row(f"`{' '.join(words)}`, {many:,} launches", f"{fewer:,} launches", *seconds, at_most=12)
        preview = ["-s", "sweep.yaml", "--dry-run"]
        seconds = medians(partial(large.run, *preview), partial(new.run, *preview), repeats=7)
        yield Row(f"a preview after {many:,} launches", "after 1 launch", *seconds, at_most=1.25)
