"""Where a launch stands."""

import contextlib
import statistics
import time
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from wbsweep.agent.ledger import STATES, State
from wbsweep.launch.handle import Launch
from wbsweep.launch.job_states import JobStatus, job_states
from wbsweep.launch.kept_results import final_summary, keep_results
from wbsweep.launch.trials import known_trials, unplanned
from wbsweep.launch.troubles import Trouble, troubles_of
from wbsweep.results.ranking import Group, best
from wbsweep.store.trial import Trial

_SLOW_IMPORT_S = 0.1
_LARGE_SHARE = 0.25


@dataclass(frozen=True)
class Survey:
    launch: Launch
    trials: list[Trial]
    jobs: list[JobStatus]

    @property
    def active(self) -> bool:
        return any(job.active for job in self.jobs)

    @cached_property
    def counts(self) -> dict[State, int]:
        counted = Counter(trial.state for trial in self.trials)
        counted["pending"] += unplanned(self.launch, len(self.trials)) or 0
        return {state: counted[state] for state in STATES}

    @property
    def unfinished(self) -> int:
        return self.counts["pending"] + self.counts["running"] + self.counts["stopped"]

    @cached_property
    def best(self) -> Group | None:
        return best(self.trials, self.launch.sweep)

    @property
    def without_metric(self) -> list[Trial]:
        if self.launch.sweep.metric is None:
            return []
        return [trial for trial in self.trials if trial.state == "done" and trial.metric is None]

    @cached_property
    def _durations(self) -> list[float]:
        return [trial.seconds for trial in self.trials if trial.state == "done" and trial.seconds]

    @property
    def seconds_left(self) -> float | None:
        durations = self._durations
        running = [trial for trial in self.trials if trial.state == "running"]
        if not (durations and running and self.launch.record.trials):
            return None
        usual = statistics.fmean(durations)
        rests = [max(usual - (time.time() - (trial.started or 0)), 0) for trial in running]
        return max(max(rests), (sum(rests) + usual * self.counts["pending"]) / len(running))

    @property
    def slow_imports(self) -> tuple[list[str], float] | None:
        """The libraries worth preloading and their share of a trial's time, if that is large."""
        seconds = self.launch.folder.ledger.import_seconds
        durations = self._durations
        slow = [name for name in seconds if seconds[name] >= _SLOW_IMPORT_S]
        share = min(sum(map(seconds.__getitem__, slow)) / statistics.median(durations), 1) if durations else 0
        return (slow, share) if share >= _LARGE_SHARE else None

    @cached_property
    def troubles(self) -> list[Trouble]:
        return list(troubles_of(self.launch, self.jobs))

    @property
    def was_stopped(self) -> bool:
        ledger = self.launch.folder.ledger
        return bool(ledger.dismissed - ledger.replaced)

    @property
    def outcome(self) -> str:
        if self.active:
            return "running"
        if not self.launch.has_folder:
            summary = final_summary(self.launch)
            return summary.outcome if summary else "unknown"
        if self.was_stopped and (self.unfinished or self.launch.record.trials is None):
            return "stopped"
        if self.counts["failed"] or (self.troubles and not self.counts["done"]):
            return "failed"
        if self.launch.folder.ledger.controller_trouble:
            return "failed"
        if self.counts["pending"] or self.counts["running"]:
            return "incomplete"
        return "stopped" if self.counts["stopped"] else "done"

    @property
    def went_wrong(self) -> bool:
        is_rationed = self.launch.settings.trials_per_job is not None and not self.troubles
        return (
            bool(self.counts["failed"])
            or self.outcome == "failed"
            or (self.outcome == "incomplete" and not is_rationed)
        )


def survey(launch: Launch, locked: bool = False) -> Survey:
    jobs = job_states(launch, locked) if launch.has_folder else []
    return surveyed(launch, jobs)


def surveyed(launch: Launch, jobs: list[JobStatus]) -> Survey:
    """From states that were just asked for. The results of a launch that has ended go into the history."""
    found = Survey(launch, known_trials(launch, launch.settings.reduce), jobs)
    if launch.has_folder and not found.active and launch.is_in_history:
        with contextlib.suppress(OSError):  # reading must work on a read-only or full disk
            launch.update_history()
            keep_results(launch, found.trials, found.outcome)
    return found
