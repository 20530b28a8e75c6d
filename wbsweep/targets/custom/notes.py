"""What a custom job leaves in the launch folder, as its scheduler may tell nothing of it."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from wbsweep.agent.layout import LaunchPaths
from wbsweep.agent.spec import EXIT_PREEMPTED
from wbsweep.targets.base import Batch, JobState
from wbsweep.targets.custom.submit_command import RUN_JOB

_START = """\
#!/bin/sh
# Starts the job that its argument names, and notes how it ended.
log={jobs}/$1.log note={jobs}/$1.exit secrets={secrets}$1
: >"$note" || exit
{read_secrets}
set -- sh {script} "$1"
{run_job}
# A job that was interrupted may be run again, and one that was killed may have left trials running.
if [ $status -lt 128 ]; then
  [ $status -eq {preempted} ] || rm -rf "$secrets" 2>/dev/null
  echo $status >"$note"
fi
exit $status
"""
_READ_SECRETS = """\
if [ -r "$secrets/env" ]; then
  . "$secrets/env"
else
  echo "wbsweep: this job cannot read its variables in $secrets. Let it see {secrets_dir}." >>"$log"
  echo 3 >"$note"
  exit 3
fi"""


def start_text(paths: LaunchPaths, batch: Batch, secrets: Path) -> str:
    """A job's secrets are in the folder whose name is `secrets` followed by the job's."""
    return _START.format(
        jobs=quote(paths.jobs),
        secrets=quote(str(secrets)),
        read_secrets=_READ_SECRETS if batch.variables else "",
        script=quote(batch.script),
        run_job=RUN_JOB,
        preempted=EXIT_PREEMPTED,
    )


@dataclass(frozen=True)
class Notes:
    output: Path  # of the submit command; there from the moment before it runs
    errors: Path  # its standard error, which is not searched for the id
    exit: Path  # empty from the job's start, and then its exit status
    listed: Path  # a line for each place where the state command has shown the job
    dropped: Path  # why it will not start

    @classmethod
    def of(cls, paths: LaunchPaths, job: str) -> "Notes":
        kinds = ("submit.out", "submit.err", "exit", "listed", "dropped")
        return cls(*(Path(paths.jobs, f"{job}.{kind}") for kind in kinds))

    @property
    def has_started(self) -> bool:
        return self.exit.exists()

    @property
    def was_interrupted(self) -> bool:
        return read(self.exit).strip() == str(EXIT_PREEMPTED)

    @property
    def end(self) -> JobState | None:
        if (status := read(self.exit).strip()) not in ("", str(EXIT_PREEMPTED)):
            return JobState("ended", f"exit status {status}", failed=status != "0")
        if not self.has_started and (why := read(self.dropped).strip()):
            return JobState("ended", why)
        return None


def read(path: Path) -> str:
    with contextlib.suppress(FileNotFoundError):
        return path.read_text(errors="replace")
    return ""
