"""Keeping a pin's files as an archive that is named by its checksum and made only once."""

import contextlib
import hashlib
import secrets
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from wbsweep.config.settings import Settings
from wbsweep.errors import WbsweepError
from wbsweep.snapshot.blobs import CHUNK
from wbsweep.snapshot.pin import Pin
from wbsweep.snapshot.tar import tar_pieces
from wbsweep.snapshot.tree import digest
from wbsweep.store.code import SNAPSHOTS, Code
from wbsweep.store.files import make_ignored_folder, write_atomically


def archive(root: Path, pin: Pin, runs_dir: Path, settings: Settings) -> Code:
    """The pin's code, with its archive in place under `runs_dir`. The checkout is not read."""
    if pin.code.clone_url:
        return pin.code
    store = root / Path(settings.git.archive_dir).expanduser() if settings.git.archive_dir else runs_dir
    try:
        make_ignored_folder(store / SNAPSHOTS)
        # It holds the checksum of the archive that these files gave the last time.
        memo = store / SNAPSHOTS / f"{digest(pin.tree.files)}.sha256"
        code = replace(pin.code, archive_sha256=memo.read_text() if memo.exists() else None)
        if not _is_intact(code, store):
            code = _write(pin, store, memo)
        if store != runs_dir and not _is_intact(code, runs_dir):
            with _draft(runs_dir) as draft:
                shutil.copyfile(store / code.archive, draft)
                draft.replace(runs_dir / code.archive)
    except OSError as error:
        raise WbsweepError(
            f"Could not write the snapshot: {error}", "Make room there, or set runs_dir to another folder."
        ) from error
    return code


def _write(pin: Pin, store: Path, memo: Path) -> Code:
    checksum = hashlib.sha256()
    left_as_pointers: list[str] = []
    # No fsync: a file that a crash has cut short fails its checksum, and is made again.
    with _draft(store) as draft:
        with draft.open("wb", buffering=CHUNK) as file:
            for piece in tar_pieces(pin.tree.files, left_as_pointers):
                checksum.update(piece)
                file.write(piece)
        code = replace(pin.code, archive_sha256=checksum.hexdigest())
        draft.replace(store / code.archive)
    if not left_as_pointers:  # the next launch may have their content
        write_atomically(memo, checksum.hexdigest().encode())
    return code


def _is_intact(code: Code, store: Path) -> bool:
    if not (store / code.archive).is_file():
        return False
    checksum = hashlib.sha256()
    with (store / code.archive).open("rb") as file:
        while piece := file.read(CHUNK):
            checksum.update(piece)
    return checksum.hexdigest() == code.archive_sha256


@contextlib.contextmanager
def _draft(store: Path) -> Iterator[Path]:
    make_ignored_folder(store / SNAPSHOTS)
    draft = store / SNAPSHOTS / f".{secrets.token_hex(6)}.draft"
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)
