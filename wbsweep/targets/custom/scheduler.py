"""Running the user's submit, state and cancel commands."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from wbsweep.agent.masking import Masker
from wbsweep.errors import WbsweepError
from wbsweep.targets.custom.notes import Notes, read

_ANSWER_S = 60
_LINES_SHOWN = 10


@dataclass(frozen=True)
class Scheduler:
    section: str  # of the defaults file
    folder: Path  # that commands run in
    id_pattern: str | None
    secrets: Collection[str]  # kept from commands, as a scheduler may store their environment

    def submit(self, command: str, notes: Notes) -> None:
        """Returns once the job is with the scheduler. A command that stays in the foreground lives on."""
        with open(notes.output, "wb") as output:
            process = subprocess.Popen(
                in_shell(command),
                cwd=self.folder,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        # Nothing else tells a slow command from one that waits, in the foreground, for a free machine.
        deadline = time.monotonic() + _ANSWER_S
        while process.poll() is None and time.monotonic() < deadline:
            if notes.has_started and (not self.id_pattern or self.job_id(notes)):
                return
            time.sleep(0.05)
        if process.returncode and not notes.has_started:
            notes.dropped.write_text("not submitted")
            raise WbsweepError(
                self._failure("submit", process.returncode, read(notes.output)), "Mend what it says."
            )

    def job_id(self, notes: Notes) -> str | None:
        """The pattern's first group, or all that it matches."""
        output = read(notes.output)
        if notes.has_started and not notes.end:
            output = output.rpartition("\n")[0]  # the command may still be writing
        match = re.search(self.id_pattern, output, re.MULTILINE) if self.id_pattern else None
        return match[min(match.re.groups, 1)] if match else None

    def listing(self, command: str) -> set[str]:
        """The words that the state command prints, and the same without the punctuation of a table."""
        printed = self.run("state", command)
        return {*printed.split(), *re.split(r"[\s,;:|=\"']+", printed)}

    def run(self, key: str, command: str, seconds: float = _ANSWER_S) -> str:
        try:
            done = subprocess.run(
                in_shell(command),
                cwd=self.folder,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            raise WbsweepError(f"The {key} command gave no answer in {seconds:g} s.") from None
        if done.returncode:
            raise WbsweepError(self._failure(key, done.returncode, done.stderr or done.stdout))
        return done.stdout

    def _environment(self) -> dict[str, str]:
        return {name: value for name, value in os.environ.items() if name not in self.secrets}

    def _failure(self, key: str, status: int, output: str) -> str:
        hide = Masker(os.environ[name] for name in self.secrets if name in os.environ).text
        lines = hide(output).strip().splitlines()[-_LINES_SHOWN:]
        return "\n".join([f"The {key} command of `{self.section}` failed with status {status}.", *lines])


def in_shell(command: str) -> list[str]:
    """Users write for bash. A listing whose first half failed must not pass for an empty one."""
    return ["bash", "-eo", "pipefail", "-c", command] if shutil.which("bash") else ["sh", "-ec", command]
