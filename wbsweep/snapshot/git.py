"""Running git, always in a way that leaves the user's repository as it is."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from wbsweep.errors import Refusal

# A git hook or alias sets these, and they would turn a call in a submodule to the outer repository.
_INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_LITERAL_PATHSPECS")
_ALWAYS = {
    "GIT_OPTIONAL_LOCKS": "0",  # or `status` rewrites the index
    "GIT_NO_REPLACE_OBJECTS": "1",  # a commit is the same code in every clone
    "GIT_TERMINAL_PROMPT": "0",
}


class GitFailed(Refusal):
    """git's own words, for callers that have no better ones."""


@dataclass(frozen=True)
class Git:
    folder: Path
    options: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict, repr=False)

    def using(self, *options: str, **env: str) -> "Git":
        return replace(self, options=self.options + options, env={**self.env, **env})

    def start(
        self,
        *args: str,
        stdin: int = subprocess.PIPE,
        stdout: int = subprocess.PIPE,
        stderr: int = subprocess.PIPE,
    ) -> "subprocess.Popen[bytes]":
        env = {name: value for name, value in os.environ.items() if name not in _INHERITED}
        try:
            return subprocess.Popen(
                ["git", "-C", self.folder, *self.options, *args],
                env={**env, **_ALWAYS, **self.env},
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                bufsize=1 << 16,
            )
        except FileNotFoundError:
            raise Refusal("git is not installed, or not on the PATH.", "Install git.") from None

    def run(self, *args: str, stdin: bytes = b"", stdout: int = subprocess.PIPE) -> bytes:
        with self.start(*args, stdout=stdout) as process:
            output, errors = process.communicate(stdin)
        if process.returncode:
            raise GitFailed(f"git {args[0]} failed: {errors.decode(errors='replace').strip()}")
        return output

    def text(self, *args: str, stdin: str = "") -> str:
        return os.fsdecode(self.run(*args, stdin=os.fsencode(stdin))).removesuffix("\n")

    def items(self, *args: str) -> list[str]:
        """The output of a command that ends each item with NUL."""
        return self.text(*args).split("\0")[:-1]

    def answer(self, *args: str) -> str | None:
        """The output of a question that git says no to by failing."""
        try:
            return self.text(*args)
        except GitFailed:
            return None

    def has_commit(self, commit: str) -> bool:
        return self.answer("cat-file", "-e", "--", f"{commit}^{{commit}}") is not None

    @cached_property
    def common_dir(self) -> Path:
        """The folder with the objects and the config, which worktrees share."""
        return self.folder / self.text("rev-parse", "--git-common-dir")
