"""The runs folder in an NGC workspace.

The client cannot rename, replace or delete a file there, and an upload may be cut short or be appended to an
earlier one. So a file is uploaded under its checksum, and a job takes as many bytes from the end of that as
the file has, verifies them, and puts them in place (see start.py). Orders cannot wait for a job to start.
They go straight to their place, which is safe as agents skip torn lines and may read an event twice.
"""

import os
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from wbsweep.agent.journal import Journal, LineReader
from wbsweep.agent.layout import LaunchPaths
from wbsweep.config.sections.ngc import NgcSettings
from wbsweep.errors import WbsweepError
from wbsweep.store.mirror import Mirror, SharedDisk
from wbsweep.targets.ngc.client import Client, NgcError
from wbsweep.targets.ngc.parcel import Parcel

FOLDER = "wbsweep"  # the runs folder, within the workspace
_PATHS_IN_A_CALL = 500
_FILE = re.compile(r"\.(log|jsonl?|ya?ml|txt|wandb|receipt)$")  # the client must be told which is a folder


class Workspace(Mirror):
    def __init__(self, client: Client, settings: NgcSettings, runs_dir: Path, launch: str) -> None:
        self._client, self._settings, self._runs_dir = client, settings, runs_dir
        self._paths = LaunchPaths(launch)
        self._sent_orders = str(runs_dir / launch / "sent-orders.jsonl")

    @property
    def root(self) -> str:
        return str(PurePosixPath(self._settings.mount, FOLDER))

    def push(self, paths: Sequence[str]) -> None:
        """A launch's own files wait for `deliver` while it has no job that could read them."""
        shared = [Parcel.of(self._runs_dir, path) for path in paths if not self._is_own(path)]
        if missing := self._not_yet_there(shared):
            self._upload({parcel.upload: self._runs_dir / parcel.path for parcel in missing})
        if any(map(self._is_order, paths)) and (self._runs_dir / self._paths.jobs).exists():
            self.deliver({})

    def deliver(self, files: Mapping[str, Path | bytes]) -> None:
        """Upload these, and every order that has not gone yet."""
        sent = {name for row in LineReader(self._sent_orders).read_new() for name in row["orders"]}
        orders = [
            path for path in (self._runs_dir / self._paths.orders).glob("*.jsonl") if path.name not in sent
        ]
        # The newline closes a line that an earlier upload may have left torn.
        torn_safe = {f"{self._paths.orders}/{path.name}": b"\n" + path.read_bytes() for path in orders}
        if files or orders:
            self._upload({**files, **torn_safe})
            Journal(self._sent_orders).append({"orders": [path.name for path in orders]})

    def pull(self, paths: Sequence[str]) -> None:
        wanted = [path for path in paths if not self._is_order(path)]  # only this machine writes orders
        for start in range(0, len(wanted), _PATHS_IN_A_CALL):
            with tempfile.TemporaryDirectory(dir=self._runs_dir, prefix=".download-") as folder:
                for path, copy in self._download(
                    wanted[start : start + _PATHS_IN_A_CALL], Path(folder)
                ).items():
                    ours = self._runs_dir / path
                    if not ours.exists() or ours.stat().st_size <= copy.stat().st_size:
                        ours.parent.mkdir(parents=True, exist_ok=True)
                        copy.replace(ours)

    def sizes(self, paths: Sequence[str]) -> dict[str, int]:
        return SharedDisk(self._runs_dir).sizes(paths)

    def remove(self, paths: Sequence[str]) -> None:
        SharedDisk(self._runs_dir).remove(paths)

    def out_of_reach(self, launch: str) -> list[str]:
        name = self._settings.workspace
        return [
            f"all in the workspace {name}, as ngc cannot delete files there. "
            f"To do so, run `ngc workspace mount {name} DIR --mode RW` and look in DIR/{FOLDER}/{launch}"
        ]

    def _is_own(self, path: str) -> bool:
        return PurePosixPath(path).is_relative_to(self._paths.root)

    def _is_order(self, path: str) -> bool:
        return PurePosixPath(path).is_relative_to(self._paths.orders)

    def _not_yet_there(self, parcels: list[Parcel]) -> list[Parcel]:
        if not parcels:
            return []
        with tempfile.TemporaryDirectory() as folder:
            receipts = self._download([parcel.receipt for parcel in parcels], Path(folder))
        return [parcel for parcel in parcels if parcel.receipt not in receipts]

    def _upload(self, files: Mapping[str, Path | bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for path, content in files.items():
                staged = Path(folder, path)
                staged.parent.mkdir(parents=True, exist_ok=True)
                if isinstance(content, bytes):
                    staged.write_bytes(content)
                else:
                    staged.symlink_to(content)  # the client follows it
            self._transfer("upload", ["--source", ".", "--destination", f"/{FOLDER}"], Path(folder))

    def _download(self, paths: Sequence[str], folder: Path) -> dict[str, Path]:
        """The copy of each file that exists, by its path."""
        folders = [path for path in paths if not _FILE.search(path)]
        files = {path for path in paths if not any(map(PurePosixPath(path).is_relative_to, folders))}
        options = [
            *(f"--file=/{FOLDER}/{path}" for path in files),
            *(f"--dir=/{FOLDER}/{path}" for path in folders),
        ]
        try:
            self._transfer("download", ["--dest", ".", *options], folder)
        except WbsweepError as error:
            if "No files to download" not in error.cause:
                raise
        copies = {}
        for top in folder.iterdir():  # one, named after the workspace's id
            for copy in _files_under(top):
                if copy.parent == top:  # the client drops the folders of a single file
                    copies[next(iter(files))] = copy
                else:
                    copies[str(copy.relative_to(top / FOLDER))] = copy
        return copies

    def _transfer(self, verb: str, options: list[str], cwd: Path) -> None:
        name, seconds = self._settings.workspace or "", self._settings.upload_timeout
        try:
            self._client.call("workspace", verb, name, *options, cwd=cwd, seconds=seconds)
        except NgcError as error:
            slow = "timed out after" in error.cause
            mend = (
                "Raise `ngc.upload_timeout`." if slow else "Try again; `wbsweep doctor` checks the workspace."
            )
            raise WbsweepError(error.cause, mend) from None


def _files_under(folder: Path) -> Iterable[Path]:
    return [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]
