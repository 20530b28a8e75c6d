"""Finding the history folder and a launch from wherever in the repository a command is run."""

import contextlib
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from wbsweep.agent.journal import Event, Journal, LineReader
from wbsweep.agent.layout import LaunchPaths
from wbsweep.config.defaults_file import load_settings
from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.history.folder import History
from wbsweep.history.record_file import read_record
from wbsweep.launch.handle import Launch
from wbsweep.snapshot.repository import find_repository
from wbsweep.store.files import make_ignored_folder

# It stays in this place although `runs_dir` moves, so that later commands need no defaults file.
_MADE_HERE = Path(Settings.runs_dir, "launches.jsonl")


@dataclass(frozen=True)
class Workspace:
    root: Path
    history: History
    made_here: dict[str, Event]  # each launch's `history` and `runs` folders, oldest first

    @classmethod
    def here(cls, defaults: Path | None = None) -> "Workspace":
        root = find_repository(Path.cwd())
        made_here = {row["launch"]: row for row in LineReader(str(root / _MADE_HERE)).read_new()}
        if defaults:
            history_dir = load_settings(defaults, None, {}).history_dir
        else:
            history_dir = next((row["history"] for row in reversed(made_here.values())), Settings.history_dir)
        return cls(root, history_at(root, history_dir), made_here)

    def open(self, name: str | None) -> Launch:
        """By its id or a unique prefix; with no name, the latest made here."""
        if name == "":
            raise Refusal("The launch's id is empty.", "Is the variable that should hold it set?")
        matches = (id for id in reversed(self.made_here) if id.startswith(name or ""))
        ours = list(islice(filter(self._record_of, matches), 2 if name else 1))
        if (
            name
            and ours
            and (others := {*ours, *(id for id in self.history.ids() if id.startswith(name))} - {ours[0]})
        ):
            raise Refusal(f"Both {ours[0]} and {min(others)} start with '{name}'.", "Give more of the id.")
        if ours and (path := self._record_of(ours[0])):
            return Launch(
                self.root, history_at(self.root, self.made_here[ours[0]]["history"]), read_record(path)
            )
        record = self.history.read(self.history.find(name)) if name else self.history.latest()
        if record is None:
            raise Refusal("There is no launch here yet.", "Start one with `wbsweep -s sweep.yaml`.")
        return Launch(self.root, self.history, record)

    def _record_of(self, id: str) -> Path | None:
        row = self.made_here[id]
        copy = self.root / Path(row["runs"]).expanduser() / LaunchPaths(id).record
        paths = (copy, history_at(self.root, row["history"]).record_path(id))
        return next((path for path in paths if path.exists()), None)


def history_at(root: Path, history_dir: str) -> History:
    return History(root / Path(history_dir).expanduser())


def note_made_here(launch: Launch) -> None:
    row = {"launch": launch.id, "history": launch.settings.history_dir, "runs": launch.settings.runs_dir}
    with contextlib.suppress(PermissionError):  # in a read-only checkout, later commands need -d
        make_ignored_folder(launch.root / _MADE_HERE.parent)
        Journal(str(launch.root / _MADE_HERE)).append(row)
