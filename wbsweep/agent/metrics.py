"""What a trial logs, read as it grows: from its metrics file, and from W&B's run files."""

from __future__ import annotations

import math
import os
import time

from .journal import Event, LineReader
from .layout import TrialPaths
from .points import flatten
from .run_file import RunFile
from .spec import JobSpec

_MAX_METRICS = 200  # names kept for each trial, besides the sweep's own
_MAX_CURVE_POINTS = 200
_COUNTERS = ("step", "global_step", "trainer/global_step", "train/global_step", "iteration", "iter", "epoch")
NEW_ATTEMPT = {"wbsweep": "new attempt"}  # a line of ours in the metrics file


class Series:
    """The values from one kind of file."""

    def __init__(self, spec: JobSpec) -> None:
        self._spec = spec
        self.last: dict[str, float] = {}
        self.best: float | None = None
        self.steps = 0
        self.rungs: list[float] = []
        self._curve: list[tuple[int, float]] = []
        self._stride = 1
        self._newest: tuple[int, float] | None = None
        self._counted_up_to: float | None = None  # the script's own counter, at the latest step
        self._is_catching_up = False
        self._has_lost_count = False

    def begin_attempt(self) -> None:
        """A script may go on from a checkpoint, or start over. Only its own counter tells which."""
        self._is_catching_up = self.steps > 0

    def add(self, values: dict[str, float], is_step: bool = True) -> None:
        for name, number in values.items():
            if name in self.last or len(self.last) < _MAX_METRICS or name == self._spec.metric:
                self.last[name] = number
        value = values.get(self._spec.metric or "")
        if value is None or not math.isfinite(value):
            return
        if self.best is None or (value > self.best if self._spec.maximize else value < self.best):
            self.best = value
        if is_step and not self._is_repeat():
            self._add_step(value)

    def curve(self) -> list[tuple[int, float]]:
        return (
            [*self._curve, self._newest] if self._newest and self._newest != self._curve[-1] else self._curve
        )

    def _is_repeat(self) -> bool:
        counter = next((self.last[name] for name in _COUNTERS if name in self.last), None)
        if self._is_catching_up:
            if counter is None or self._counted_up_to is None:
                self._has_lost_count = True  # so early stopping would compare unlike steps
            elif counter <= self._counted_up_to:
                return True
        self._is_catching_up, self._counted_up_to = False, counter
        return False

    def _add_step(self, value: float) -> None:
        self.steps += 1
        self._newest = (self.steps, value)
        if self.steps in self._spec.rungs and not self._has_lost_count:
            self.rungs.append(value)
        if (self.steps - 1) % self._stride == 0:
            self._curve.append(self._newest)
            if len(self._curve) > _MAX_CURVE_POINTS:
                self._curve, self._stride = self._curve[::2], self._stride * 2


class MetricReader:
    def __init__(self, spec: JobSpec, paths: TrialPaths, snapshot: str) -> None:
        self._snapshot = snapshot
        self._metric = spec.metric
        self._paths = paths
        self._lines = LineReader(paths.metrics)
        self._run_files: dict[str, RunFile] = {}
        self._next_search = time.monotonic() + 2
        self._from_lines = Series(spec)
        self.from_wandb = Series(spec)

    @property
    def series(self) -> Series:
        """A script may log its metric both ways; its steps count once."""
        return self._from_lines if self._metric in self._from_lines.last else self.from_wandb

    def read(self, final: bool = False) -> Event:
        """The fields of a `Reading`."""
        for row in self._lines.read_new(final):
            if row == NEW_ATTEMPT:
                self._from_lines.begin_attempt()
            self._from_lines.add({name: value for name, value in flatten(row) if _is_number(value)})
        for path in dict.fromkeys([*self._run_files, *self._find_run_files(final)]):
            if path not in self._run_files:
                self._run_files[path] = RunFile(path)
                self.from_wandb.begin_attempt()
            for is_step, values in self._run_files[path].read_new():
                self.from_wandb.add(values, is_step)
        series = self.series
        metrics = {**self.from_wandb.last, **self._from_lines.last}
        return {"metrics": metrics, "best": series.best, "steps": series.steps, "rungs": list(series.rungs)}

    def _find_run_files(self, final: bool) -> list[str]:
        """Oldest first. The script may have chosen its own `dir`; searching for it is kept rare."""
        found = _run_files_under(f"{self._paths.root}/wandb")
        started = time.monotonic()
        if not found and (final or started >= self._next_search):
            work = self._paths.work
            # A run that was committed by accident is not this trial's.
            found = [
                path
                for path in ([] if os.path.islink(work) else _run_files_under(work))
                if not os.path.exists(self._snapshot + path[len(work) :])
            ]
            found += _run_files_under(self._paths.output)
            self._next_search = started + (60 if found else 2) + 200 * (time.monotonic() - started)
        return sorted(found, key=lambda path: os.path.dirname(path).rpartition("run-")[2])


def _is_number(value: object) -> bool:
    return isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63)


def _run_files_under(folder: str) -> list[str]:
    found = []
    try:
        for entry in os.scandir(folder):
            if entry.is_dir(follow_symlinks=False):
                found += _run_files_under(entry.path)
            elif entry.name.endswith(".wandb") and entry.name.startswith("run-"):
                found.append(entry.path)
    except OSError:  # not there, or the trial has just removed it
        pass
    return found
