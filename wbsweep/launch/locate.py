"""Finding the history folder and a launch from wherever in the repository a command is run."""

from dataclasses import dataclass
from pathlib import Path

from wbsweep.agent.journal import Journal, LineReader
from wbsweep.config.defaults_file import load_settings
from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.history.folder import History
from wbsweep.launch.handle import Launch
from wbsweep.snapshot.repository import find_repository
from wbsweep.store.files import make_ignored_folder

# It stays in this place although `runs_dir` moves, so that later commands need no defaults file.
_MADE_HERE = Path(Settings.runs_dir, "launches.jsonl")


@dataclass(frozen=True)
class Workspace:
    root: Path
    history: History
    made_here: dict[str, str]  # each launch's history folder, oldest first

    @classmethod
    def here(cls, defaults: Path | None = None) -> "Workspace":
        root = find_repository(Path.cwd())
        made_here = {row["launch"]: row["history"] for row in LineReader(str(root / _MADE_HERE)).read_new()}
        if defaults:
            history_dir = load_settings(defaults, None, {}).history_dir
        else:
            history_dir = next(reversed(made_here.values()), Settings.history_dir)
        return cls(root, history_at(root, history_dir), made_here)

    def open(self, name: str | None) -> Launch:
        """By its id or a unique prefix; with no name, the latest made here."""
        for launch, history_dir in reversed(self.made_here.items()):
            if launch.startswith(name or ""):
                history = history_at(self.root, history_dir)
                if history.record_path(launch).exists():
                    return Launch(self.root, history, history.read(history.find(name) if name else launch))
        record = self.history.read(self.history.find(name)) if name else self.history.latest()
        if record is None:
            raise Refusal("There is no launch here yet.", "Start one with `wbsweep -s sweep.yaml`.")
        return Launch(self.root, self.history, record)


def history_at(root: Path, history_dir: str) -> History:
    return History(root / Path(history_dir).expanduser())


def note_made_here(launch: Launch) -> None:
    make_ignored_folder(launch.root / _MADE_HERE.parent)
    Journal(str(launch.root / _MADE_HERE)).append(
        {"launch": launch.id, "history": launch.settings.history_dir}
    )
