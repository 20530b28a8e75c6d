"""The launches that `history` lists, and how each came out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase

from wbsweep.agent.macros import named_values
from wbsweep.config.space import seeded_parameters
from wbsweep.errors import Refusal, WbsweepError
from wbsweep.history.condition import Condition
from wbsweep.history.record import Record
from wbsweep.history.results_file import Summary
from wbsweep.launch.handle import Launch
from wbsweep.launch.kept_results import final_summary, summarize
from wbsweep.launch.locate import Workspace
from wbsweep.launch.survey import survey


@dataclass(frozen=True)
class Filters:
    name: str | None = None  # may have wildcards
    target: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    where: Sequence[Condition] = ()

    def pass_record(self, record: Record) -> bool:
        return (
            (self.name in (None, record.name) or fnmatchcase(record.name, self.name or ""))
            and self.target in (None, record.target)
            and (self.since is None or record.time >= self.since)
            and (self.until is None or record.time <= self.until)
        )


@dataclass(frozen=True)
class Entry:
    record: Record
    summary: Summary | None  # None when its end was never seen, and its jobs cannot be asked from here


class Listing:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._unreachable: dict[str, str] = {}  # by target

    @property
    def problems(self) -> list[str]:
        skipped = (f"Skipped: {why}" for why in self._workspace.history.skipped.values())
        return [*skipped, *self._unreachable.values()]

    def entries(self, filters: Filters) -> Iterator[Entry]:
        """Newest first. Records are read only as far as the caller goes."""
        root, history = self._workspace.root, self._workspace.history
        for record in filter(filters.pass_record, history.records(history.ids())):
            launch = Launch(root, history, record)
            try:
                if not filters.where or _has_a_point(launch, filters.where):
                    yield self.entry(launch)
            except Refusal as refusal:
                history.skipped[history.record_path(record.id)] = f"{record.id}: {refusal.cause}"

    def entry(self, launch: Launch) -> Entry:
        return Entry(launch.record, final_summary(launch) or self._ask_jobs(launch))

    def _ask_jobs(self, launch: Launch) -> Summary | None:
        target = launch.record.target
        if launch.id not in self._workspace.made_here or target in self._unreachable:
            return None
        try:
            if launch.has_folder:
                found = survey(launch)
                return summarize(launch, found.trials, found.outcome)
        except WbsweepError as error:  # one wait for a cluster that is away is enough
            self._unreachable[target] = f"Could not ask {target} about its launches: {error.cause}"
        return None


def _has_a_point(launch: Launch, conditions: Sequence[Condition]) -> bool:
    """Among its trials; until they are kept, among the values that its sweep lists."""
    trials = launch.history.read_results(launch.id)
    points = [trial.params for trial in trials] if trials else launch.record.points
    if points:
        return any(
            all(each.name in values and each.holds_for(values[each.name]) for each in conditions)
            for values in map(named_values, points)
        )
    listed = {parameter.name: parameter.values for parameter in seeded_parameters(launch.sweep)}
    choices = {**listed, **launch.sweep.variant_values}
    return all(
        any(
            all(each.holds_for(value) for each in conditions if each.name == name)
            for value in choices.get(name, ())
        )
        for name in {each.name for each in conditions}
    )
