"""Running the user's submit, state and cancel commands."""

import itertools
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from wbsweep.agent.masking import Masker
from wbsweep.errors import WbsweepError
from wbsweep.targets.custom.notes import Notes, read

_ANSWER_S = 60
_TURN_S, _TURNS_TO_A_LISTING = 0.05, 60
_LINES_SHOWN = 10
# Also when the launcher has long gone.
_NOTING_FAILURE = '"$@" || { status=$?; echo "its submit command failed" >"$0"; exit $status; }'


@dataclass(frozen=True)
class Scheduler:
    section: str  # of the defaults file
    folder: Path  # that commands run in
    id_pattern: str | None
    secrets: Collection[str]  # kept from commands, as a scheduler may store their environment

    def submit(self, command: str, notes: Notes, is_listed: Callable[[], bool] | None) -> None:
        """Returns once the job is with the scheduler. A command that stays in the foreground lives on."""
        with open(notes.output, "wb") as output, open(notes.errors, "wb") as errors:
            process = subprocess.Popen(
                ["sh", "-c", _NOTING_FAILURE, notes.dropped, *in_shell(command)],
                cwd=self.folder,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
        began = time.monotonic()
        for turn in itertools.count(1):
            time.sleep(_TURN_S)
            if process.poll() is not None:
                break
            # With no listing, only time tells a slow command from one that waits for a free machine.
            is_late = time.monotonic() - began > _ANSWER_S and (notes.has_started or not is_listed)
            is_taken = notes.has_started or (is_listed and turn % _TURNS_TO_A_LISTING == 0 and is_listed())
            whole_lines = read(notes.output).rpartition("\n")[0]
            if is_late or (is_taken and (not self.id_pattern or self.job_id(whole_lines))):
                return
        if process.returncode and not notes.has_started:
            said = read(notes.output) + read(notes.errors)
            raise WbsweepError(self._failure("submit", process.returncode, said))

    def job_id(self, output: str) -> str | None:
        """The pattern's first group, or all that it matches."""
        match = re.search(self.id_pattern, output, re.MULTILINE) if self.id_pattern else None
        return match[min(match.re.groups, 1)] if match else None

    def listing(self, command: str) -> set[str]:
        """The words that the state command prints, and the same without the punctuation of a table."""
        printed = self.run("state", command)
        return {*printed.split(), *re.split(r"[\s,;:|=\"']+", printed)}

    def run(self, key: str, command: str, seconds: float = _ANSWER_S) -> str:
        try:
            done = captured(in_shell(command), self.folder, self._environment(), seconds)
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


def captured(
    command: list[str], cwd: Path | None, env: dict[str, str], seconds: float
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, cwd=cwd, env=env, input="", capture_output=True, errors="replace", timeout=seconds
    )


def in_shell(command: str) -> list[str]:
    """Users write for bash. A listing whose first half failed must not pass for an empty one."""
    return ["bash", "-eo", "pipefail", "-c", command] if shutil.which("bash") else ["sh", "-ec", command]
