"""The history folder: where records are kept, found and put in order."""

import os
import re
import secrets
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from wbsweep.errors import Refusal
from wbsweep.history.index import append_line, index_line, read_stamps, stamp
from wbsweep.history.record import Record
from wbsweep.history.record_file import encode_record, read_record
from wbsweep.history.results_file import Summary, encode_results, read_summary, read_trials
from wbsweep.store.files import write_atomically
from wbsweep.store.trial import Trial

INDEX = "sweep_history.txt"
GIT_ATTRIBUTES = (f"{INDEX} merge=union", "*.results.jsonl linguist-generated")
ID_CHARACTERS = "abcdefghijkmnpqrstuvwxyz23456789"  # none that looks like another
is_record_name = re.compile(r"[a-z0-9]{8}_.+\.yaml").fullmatch


def new_launch_id(name: str) -> str:
    return "".join(secrets.choice(ID_CHARACTERS) for _ in range(8)) + "_" + _file_safe(name)


def _file_safe(name: str) -> str:
    """What file systems, shells, Docker and Kubernetes labels all take."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^\w.]+", "-", letters)[:48].strip("-._") or "sweep"


class History:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.skipped: dict[Path, str] = {}  # files that could not be read, and why: for the caller to show

    def add(self, record: Record, swept: Sequence[str], fixed: dict[str, Any]) -> None:
        line = index_line(record, swept, fixed)
        self.update(record)
        append_line(self.folder / INDEX, line)
        attributes = self.folder / ".gitattributes"
        if not attributes.exists():
            write_atomically(attributes, "\n".join([*GIT_ATTRIBUTES, ""]).encode())
        elif GIT_ATTRIBUTES[0].encode() not in attributes.read_bytes():
            append_line(attributes, GIT_ATTRIBUTES[0])

    def update(self, record: Record) -> None:
        write_atomically(self.record_path(record.id), encode_record(record))

    def read(self, id: str) -> Record:
        return read_record(self.record_path(id))

    def records(self, ids: Iterable[str]) -> Iterator[Record]:
        """Those of these records that can be read; the others are noted in `skipped`."""
        for id in ids:
            try:
                yield self.read(id)
            except Refusal as refusal:
                self.skipped[self.record_path(id)] = refusal.cause

    def find(self, prefix: str) -> str:
        """The one id that is, or starts with, this text."""
        matches = sorted(id for id in self._unordered_ids() if prefix and id.startswith(prefix))
        if prefix in matches:
            return prefix
        if len(matches) > 1:
            some = ", ".join(matches[:5]) + (", ..." if matches[5:] else "")
            raise Refusal(f"{len(matches)} launches start with '{prefix}': {some}.", "Give more of the id.")
        if matches:
            return matches[0]
        mend = "`wbsweep history` lists the launches."
        if same_name := self.named(prefix):
            mend = f"A launch goes by its id. The latest of the sweep {prefix} is {same_name[0]}."
        raise Refusal(f"No launch in {self.folder} starts with '{prefix}'.", mend)

    def latest(self, name: str | None = None) -> Record | None:
        records = self.records(self.ids() if name is None else self.named(name))
        return next((record for record in records if name in (None, record.name)), None)

    def ids(self) -> list[str]:
        """Newest first."""
        return self._newest_first(self._unordered_ids())

    def named(self, name: str) -> list[str]:
        """The ids that carry this name, newest first. Names that differ only in punctuation share theirs."""
        ending = _file_safe(name)
        return self._newest_first([id for id in self._unordered_ids() if id[9:] == ending])

    def write_results(self, id: str, trials: Sequence[Trial], summary: Summary) -> None:
        write_atomically(self.results_path(id), encode_results(trials, summary))

    def read_results(self, id: str) -> list[Trial] | None:
        path = self.results_path(id)
        return read_trials(path) if path.exists() else None

    def read_summary(self, id: str) -> Summary | None:
        """None when no results are kept, or when they are damaged, which is noted in `skipped`."""
        try:
            return read_summary(self.results_path(id))
        except FileNotFoundError:
            return None
        except Refusal as refusal:
            self.skipped[self.results_path(id)] = refusal.cause
            return None

    def record_path(self, id: str) -> Path:
        return self.folder / f"{id}.yaml"

    def results_path(self, id: str) -> Path:
        return self.folder / f"{id}.results.jsonl"

    def _unordered_ids(self) -> list[str]:
        try:
            return [name[:-5] for name in os.listdir(self.folder) if is_record_name(name)]
        except FileNotFoundError:
            return []

    def _newest_first(self, ids: list[str]) -> list[str]:
        # The index repeats each record's time, which saves opening thousands of files.
        stamps = read_stamps(self.folder / INDEX) if ids else {}
        unlisted = self.records([id for id in ids if id not in stamps])
        stamps.update((record.id, stamp(record.time)) for record in unlisted)
        return sorted((id for id in ids if id in stamps), key=lambda id: (stamps[id], id), reverse=True)
