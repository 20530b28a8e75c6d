"""Uploads offline runs with `wandb sync`.

It is given a mended copy of each run file. By itself it refuses for ever the torn file of a killed trial,
and shows a trial that still runs as failed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wbsweep.agent.run_file import FILE_HEADER_SIZE, RunFile, frame, is_exit
from wbsweep.controllers.wandb import library
from wbsweep.controllers.wandb.account import Account
from wbsweep.controllers.wandb.login import log_in
from wbsweep.errors import WbsweepError

# Records of wandb_internal.proto.
STILL_RUNNING = b"\x92\x01\x02\x18\x01"  # exit { not_complete: true }
KILLED = b"\x92\x01\x02\x08\x01"  # exit { exit_code: 1 }


@dataclass(frozen=True)
class OfflineRun:
    file: Path
    size: int
    live: bool  # its trial may still write to it
    staging: Path  # a folder of its own. wandb keeps there the step at which a later attempt begins


def upload(account: Account, runs: Sequence[OfflineRun], flags: Sequence[str]) -> dict[OfflineRun, str]:
    """Why each run that failed did so."""
    copies = {run: run.staging / run.file.name for run in runs}
    try:
        wanted = [run for run in runs if _stage(run, copies[run])]
        if not wanted:
            return {}
        try:
            log_in(account)
            # It exits with 0 whatever happens. What tells is the mark that it leaves beside a file.
            said = library.command(account, ["sync", *flags, *(str(run.staging) for run in wanted)], None)
            errors = [line.partition("ERROR ")[2] for line in said.splitlines() if "ERROR " in line]
        except WbsweepError as error:
            errors = [error.cause]
        why = errors[0] if errors else "wandb did not confirm the upload"
        return {run: why for run in wanted if not _mark(copies[run]).exists()}
    finally:
        for copy in copies.values():
            copy.unlink(missing_ok=True)


def _mark(copy: Path) -> Path:
    return copy.with_name(f"{copy.name}.synced")


def _stage(run: OfflineRun, copy: Path) -> bool:
    """Copy the whole records, and end them with an exit. False if there are none."""
    run.staging.mkdir(parents=True, exist_ok=True)
    _mark(copy).unlink(missing_ok=True)
    (run.staging / "files").unlink(missing_ok=True)
    (run.staging / "files").symlink_to(run.file.parent / "files")
    has_exit = False
    with open(run.file, "rb") as original, open(copy, "wb") as file:
        file.write(original.read(FILE_HEADER_SIZE))
        for record in RunFile(str(run.file)).new_records():
            file.write(frame(record, file.tell()))
            has_exit = has_exit or is_exit(record)
        if file.tell() <= FILE_HEADER_SIZE:
            return False
        if not has_exit:
            file.write(frame(STILL_RUNNING if run.live else KILLED, file.tell()))
    return True
