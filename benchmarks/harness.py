"""What every benchmark shares: a scratch repository, timing beside a peer, and the rows of the table."""

import contextlib
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from tests.support.environment import scratch_environment
from tests.support.project import Project


@dataclass(frozen=True)
class Row:
    work: str
    peer: str
    ours: float
    theirs: float
    at_most: (
        float | None
    )  # the goal for ours / theirs: 1.15 is "within 1.15 times", 1 / 8 is "8 times faster"
    unit: str = "s"

    def __str__(self):
        ratio = self.ours / self.theirs
        goal = verdict = ""
        if self.at_most is not None:
            goal, verdict = _times(self.at_most), "met" if ratio <= self.at_most else "**missed**"
        figures = (
            f"{value:{',.0f' if value >= 100 else '.3g'}} {self.unit}" for value in (self.ours, self.theirs)
        )
        return "| " + " | ".join([self.work, self.peer, *figures, _times(ratio), goal, verdict]) + " |"


def _times(ratio):
    return f"{ratio:.3g} times" if ratio >= 1 else f"1/{1 / ratio:.3g}"


@contextlib.contextmanager
def scratch_project():
    """A new repository, in an environment that reaches no account, engine or cluster of the user's."""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        home.mkdir()
        with mock.patch.dict(os.environ, scratch_environment(home), clear=True):
            project = Project(Path(folder, "repo"))
            try:
                yield project
            finally:
                project.stop_launches()


def medians(*contenders, repeats=3):
    """The median seconds of each function. They take turns, so that a slow spell hits them all."""
    seconds = [[] for _ in contenders]
    for _ in range(repeats):
        for times, contender in zip(seconds, contenders, strict=True):
            os.sync()
            started = time.perf_counter()
            contender()
            times.append(time.perf_counter() - started)
    return [statistics.median(times) for times in seconds]


def run(*argv, **options):
    """The command's output. It must succeed."""
    return subprocess.run(list(map(str, argv)), check=True, capture_output=True, text=True, **options).stdout


def assert_done(project, trials):
    """Every launch in the repository did all its work."""
    for record in project.root.glob("sweep_history/*.yaml"):
        counts = project.status(record.stem)["counts"]
        assert counts["done"] == trials == sum(counts.values()), counts
