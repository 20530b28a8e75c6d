"""One launch folder."""

import contextlib
import errno
import fcntl
import secrets
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from wbsweep.agent.journal import END_OF_FILE, Event, encode
from wbsweep.agent.layout import FORMAT_VERSION, LaunchPaths
from wbsweep.agent.ledger import Ledger
from wbsweep.errors import Refusal
from wbsweep.store.files import write_atomically
from wbsweep.store.manifest import Manifest
from wbsweep.store.mirror import Mirror


class LaunchFolder:
    def __init__(self, runs_dir: Path, launch: str, mirror: Mirror) -> None:
        self.runs_dir = runs_dir
        self.launch = launch
        self.mirror = mirror
        self.paths = LaunchPaths(launch)  # relative to the runs folder, here and where the jobs are
        self.ledger = Ledger(LaunchPaths(str(runs_dir / launch)))
        self._locked = False

    def refresh(self, jobs: Iterable[str]) -> Ledger:
        """Once all these jobs are known to have ended, the copy here is complete, and nothing is pulled."""
        self.ledger.refresh_orders()
        if any(job not in self.ledger.ended_jobs for job in jobs):
            self.mirror.pull([self.paths.orders, self.paths.journals])
        self.ledger.refresh()
        if self.ledger.format > FORMAT_VERSION:
            raise Refusal(f"{self.launch} was made by a newer wbsweep.", "Upgrade wbsweep to open it.")
        return self.ledger

    def manifest(self) -> Manifest:
        return msgspec.json.decode((self.runs_dir / self.paths.manifest).read_bytes(), type=Manifest)

    def fetch(self, path: str) -> Path:
        """The up-to-date copy of a file or folder on this machine. It may not exist."""
        self.mirror.pull([path])
        return self.runs_dir / path

    def write(self, files: dict[str, bytes]) -> None:
        for path, content in files.items():
            write_atomically(self.runs_dir / path, content)
        self.mirror.push(list(files))

    def order(self, events: Iterable[Event]) -> None:
        """Tell the agents. Each call writes a file of its own, so launchers need no turns."""
        if content := b"".join(map(encode, events)):
            self.write(
                {
                    f"{self.paths.orders}/{time.time_ns()}-{secrets.token_hex(3)}.jsonl": content
                    + encode(END_OF_FILE)
                }
            )
            self.ledger.refresh_orders()

    def is_locked_by_another(self) -> bool:
        with contextlib.suppress(OSError), open(self.runs_dir / self.launch / "lock") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return not self._locked
        return False

    @contextlib.contextmanager
    def lock(self) -> Iterator[None]:
        """Take turns at submitting jobs. This saves needless jobs; it is claims that keep trials single."""
        if self._locked:
            yield
            return
        folder = self.runs_dir / self.launch
        folder.mkdir(parents=True, exist_ok=True)
        with open(folder / "lock", "a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX)
            except OSError as error:
                if error.errno not in (errno.ENOLCK, errno.ENOSYS):  # NFS and Lustre mounted without locks
                    raise
            self._locked = True
            try:
                yield
            finally:
                self._locked = False
