"""Running `sh` scripts here or elsewhere, through any command that passes standard input on."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import IO

from wbsweep.errors import WbsweepError

# The script is the first line of standard input. So it may be of any length, may hold secrets, and
# passes through a login shell of any family.
READ_SCRIPT = 'read -r s; eval "$(printf %b "$s")"'
SH = ("sh", "-c", READ_SCRIPT)
_STARTED = b"wbsweep-output-follows\n"  # login scripts may print something before it

Feed = Callable[[IO[bytes]], object]


class ShellError(WbsweepError):
    def __init__(self, where: str, said: str, started: bool) -> None:
        super().__init__(f"On {where}: {said}" if started else f"Could not reach {where}: {said}")
        self.said = said
        self.started = started


class Shell:
    def __init__(self, where: str, command: Callable[[], Sequence[str]]) -> None:
        """`command` gives the arguments that run `SH` there, as in `kubectl exec -i POD -- *SH`."""
        self.where = where
        self._command = command

    def run(self, script: str, feed: Feed | None = None) -> str:
        """What the script prints. `feed` writes its standard input."""
        with self.output(script, feed) as file:
            return os.fsdecode(file.read())

    @contextlib.contextmanager
    def output(self, script: str, feed: Feed | None = None) -> Iterator[IO[bytes]]:
        """The same as a file, for output that may be large."""
        command = self._command()
        if not shutil.which(command[0]):
            raise ShellError(self.where, f"{command[0]} is not installed.", started=False)
        # Files, as a shared ssh connection would hold pipes open for as long as it lives.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out, stderr=errors)
            assert process.stdin
            try:
                with contextlib.suppress(BrokenPipeError), process.stdin as pipe:
                    pipe.write(_one_line(b"echo " + _STARTED + os.fsencode(script)))
                    if feed:
                        feed(pipe)
            finally:
                status = process.wait()
            out.seek(0)
            started = any(line.endswith(_STARTED) for line in out)
            if status or not started:
                errors.seek(0)
                said = errors.read().decode(errors="replace").strip()
                raise ShellError(self.where, said[-2000:] or f"exit status {status}", started)
            yield out


def _one_line(script: bytes) -> bytes:
    """In braces, so that no part of a script that was cut short in transit runs."""
    return re.sub(rb"[^ -\[\]-~]", lambda byte: b"\\0%03o" % byte[0][0], b"{ %s\n}" % script) + b"\n"
