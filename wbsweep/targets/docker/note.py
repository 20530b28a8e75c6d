"""What outlives a container: a line that names its engine, and a line from start.sh on how it ended."""

from dataclasses import dataclass
from pathlib import Path

from wbsweep.agent.layout import LaunchPaths
from wbsweep.store.files import write_atomically
from wbsweep.targets.base import JobState


@dataclass(frozen=True)
class Note:
    path: Path

    @classmethod
    def of(cls, paths: LaunchPaths, job: str) -> "Note":
        return cls(Path(paths.job_log(job)).with_suffix(".container"))

    def begin(self, engine: str) -> None:
        write_atomically(self.path, f"{engine}\n".encode())

    @property
    def engine(self) -> str | None:
        return next(iter(self._lines()), None)

    @property
    def end(self) -> JobState | None:
        match self._lines():
            case [_, "0"]:
                return JobState("ended", "exit status 0")
            case [_, "137 out of memory"]:
                return JobState("ended", "out of memory", failed=True, reason="out of host memory")
            case [_, status]:
                return JobState("ended", f"exit status {status}", failed=True)
        return None

    def _lines(self) -> list[str]:
        try:
            return self.path.read_text().splitlines()
        except FileNotFoundError:
            return []
