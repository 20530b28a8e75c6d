"""A launch, opened: its record, its folder, and the targets that its jobs are on."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from wbsweep.agent.ledger import Ledger
from wbsweep.config.defaults_file import settings_from_data
from wbsweep.config.settings import Settings
from wbsweep.config.sweep import Sweep
from wbsweep.config.sweep_file import apply_settings, parse_sweep
from wbsweep.errors import Refusal
from wbsweep.history.folder import History
from wbsweep.history.record import BatchRecord, Record
from wbsweep.history.record_file import encode_record, read_record
from wbsweep.history.results_file import Environment, versions_in
from wbsweep.store.files import write_atomically
from wbsweep.store.folder import LaunchFolder
from wbsweep.store.manifest import Manifest
from wbsweep.targets import open_target
from wbsweep.targets.base import Target


class Launch:
    def __init__(self, root: Path, history: History, record: Record) -> None:
        self.root = root
        self.history = history
        self.record = record
        self.id = record.id
        self.wandb_key = "default"  # a key that was given by its value is in no record
        self.jobs_submitted: tuple[str, ...] = ()  # by this command
        self._record_content = b""
        self._targets: dict[str, Target] = {}

    @cached_property
    def settings(self) -> Settings:
        return settings_from_data(self.record.settings)

    @cached_property
    def sweep(self) -> Sweep:
        return apply_settings(parse_sweep(self.record.sweep_text, self.record.sweep_file), self.settings)

    @cached_property
    def folder(self) -> LaunchFolder:
        target = self.target()
        return LaunchFolder(target.runs_dir, self.id, target.mirror)

    @property
    def has_folder(self) -> bool:
        """False in a clone that has only the history."""
        return (self.folder.runs_dir / self.folder.paths.manifest).exists()

    @property
    def has_journals(self) -> bool:
        """Without them, only W&B knows of the trials."""
        return self.settings.agent != "stock" and self.folder.mirror.is_shared

    def require_folder(self) -> None:
        if not self.has_folder:
            raise Refusal(
                f"The folder of {self.id} is not in {self.folder.runs_dir}.",
                f"Run this where the launch was made, or start it anew with `wbsweep relaunch {self.id}`.",
            )

    @cached_property
    def manifest(self) -> Manifest:
        return self.folder.manifest()

    def target(self, overrides: dict[str, Any] | None = None) -> Target:
        """With the settings of the launch, or of a batch that changed some."""
        key = repr(overrides or {})
        if key not in self._targets:
            settings = settings_from_data(self.record.settings, overrides) if overrides else self.settings
            if (
                self.record.image
                and settings.target == self.record.target
                and "image" not in (overrides or {})
            ):
                settings = replace(settings, image=self.record.image)
            self._targets[key] = open_target(settings, self.root, self.id)
        return self._targets[key]

    @property
    def jobs(self) -> tuple[str, ...]:
        return tuple(job for batch in self.record.batches for job in batch.jobs)

    def refresh(self) -> Ledger:
        return self.folder.refresh(self.jobs)

    @property
    def record_copy(self) -> Path:
        """It counts over the history's, which a switch of branch may remove or set back."""
        return self.folder.runs_dir / self.folder.paths.record

    @property
    def is_in_history(self) -> bool:
        return self.history.record_path(self.id).exists()

    def reload(self) -> None:
        """Another command may have added jobs."""
        path = self.record_copy if self.record_copy.exists() else self.history.record_path(self.id)
        if (content := path.read_bytes()) != self._record_content:
            self.record, self._record_content = read_record(path), content

    def update(self, **changes: Any) -> None:
        """Only under the folder's lock, or before anybody knows of the launch."""
        self.record = replace(self.record, **changes)
        self._record_content = encode_record(self.record)
        write_atomically(self.record_copy, self._record_content)
        self.update_history()

    def update_history(self) -> None:
        """Not on a branch that lacks the record: a new file there would block the way back."""
        path = self.history.record_path(self.id)
        if self._record_content and self.is_in_history and path.read_bytes() != self._record_content:
            write_atomically(path, self._record_content)

    def keep_batch(self, batch: BatchRecord) -> None:
        others = (each for each in self.record.batches if each.name != batch.name)
        self.update(batches=(*others, batch))

    def environments(self) -> list[Environment]:
        """Each different Python and set of packages that a job has reported."""
        if not self.has_folder:
            return []
        reported = {(agent.python, agent.packages) for agent in self.refresh().agents.values()}
        lists = self.folder.runs_dir / self.folder.paths.environments
        if not all((lists / name).exists() for _, name in reported):
            self.folder.fetch(self.folder.paths.environments)
        return [
            Environment(python, _read_packages(lists / name)) for python, name in sorted(reported) if python
        ]

    def environment_differences(self) -> list[str]:
        versions = versions_in(self.environments())
        return [f"{name} {' and '.join(found)}" for name, found in versions.items() if len(found) > 1]


def _read_packages(path: Path) -> dict[str, str]:
    lines = path.read_text().splitlines() if path.exists() else []
    return {name: version for name, _, version in (line.partition("==") for line in lines)}
