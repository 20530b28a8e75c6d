"""Calling the `ngc` program."""

import json
import os
import re
import shutil
import subprocess
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec

from wbsweep.config.sections.ngc import NgcSettings
from wbsweep.errors import Refusal, WbsweepError
from wbsweep.targets.custom.scheduler import captured

SCOPE_OPTION = re.compile(r"(--(?:org|team|ace))[ =]+([\w.-]+)")
_ANSWER_S = 180  # a call makes several requests, and the client waits 30 s for each
_PASSING = re.compile(
    r"Client Error: 4(08|29)|Server Error|unable to make a connection|timed out", re.IGNORECASE
)
_ERROR = re.compile(r'"error": ("(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*")')
T = TypeVar("T")


class NgcError(WbsweepError):
    @property
    def may_pass(self) -> bool:
        return bool(_PASSING.search(self.cause))

    @property
    def is_not_found(self) -> bool:
        return "client error: 404" in self.cause.lower()


class Client:
    def __init__(self, settings: NgcSettings, repository: Path) -> None:
        self._settings, self._repository = settings, repository

    @cached_property
    def program(self) -> str:
        if wanted := self._settings.program:
            path = os.path.expanduser(wanted)
            candidates = [str(self._repository / path) if "/" in path else path]
        else:
            candidates = ["ngc", *map(os.path.expanduser, ("~/ngc", "~/ngc-cli/ngc"))]
        for candidate in candidates:
            if found := shutil.which(candidate):
                return os.path.abspath(found)
        raise Refusal(
            f"There is no ngc program at {wanted}."
            if wanted
            else "There is no ngc program on PATH or at ~/ngc.",
            "Install a release of NVIDIA's NGC CLI that has `ngc batch`, or give its path in `ngc.program`.",
        )

    @property
    def scope(self) -> list[str]:
        """Whose jobs and workspace are meant. What a submit command says of that holds for all calls."""
        settings = self._settings
        own = dict(SCOPE_OPTION.findall(settings.submit or ""))
        given = {"--org": settings.org, "--team": settings.team, "--ace": settings.ace, **own}
        return [word for option, value in given.items() if value for word in (option, value)]

    def ask(self, shape: type[T], *words: str) -> T:
        return parse(self.call(*words), shape)

    def call(
        self, *words: str, cwd: Path | None = None, seconds: float = _ANSWER_S, form: str = "json"
    ) -> str:
        command = [self.program, *words, *self.scope, "--format_type", form]
        return run(f"ngc {words[0]} {words[1]}", command, cwd, seconds)


def run(what: str, command: list[str], cwd: Path | None = None, seconds: float = _ANSWER_S) -> str:
    # The client then tries a failed query again, but never a submit.
    env = {"NGC_MAX_REQUEST_ATTEMPTS": "3", **os.environ, "NGC_CLI_FORMAT_TYPE": "json"}
    try:
        done = captured(command, cwd, env, seconds)
    except subprocess.TimeoutExpired:
        raise NgcError(f"`{what}` timed out after {seconds:g} s.") from None
    except OSError as error:
        raise NgcError(f"`{what}` could not be run: {error}.", "Mend `ngc.program`.") from None
    if done.returncode:
        errors = [json.loads(text) for text in _ERROR.findall(done.stderr)]
        said = " ".join(errors if errors else done.stderr.strip().splitlines()[-3:]).strip()
        raise NgcError(f"`{what}` failed: {said or 'it gave no reason.'}")
    return done.stdout


def parse(output: str, shape: type[T]) -> T:
    """The program may print a notice, such as of a newer release, before its answer."""
    start = re.search(r"^[\[{]", output, re.MULTILINE)
    try:
        return msgspec.convert(json.JSONDecoder().raw_decode(output, start.start() if start else 0)[0], shape)
    except (ValueError, msgspec.ValidationError) as error:
        # Without the answer itself, which may tell of secrets.
        raise NgcError(f"The answer of the ngc program cannot be read: {error}.") from None
