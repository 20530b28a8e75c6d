"""Questions about the repository: where it is, what a revision names, and how two commits differ."""

from dataclasses import dataclass
from pathlib import Path

from wbsweep.errors import Refusal
from wbsweep.snapshot.git import Git, GitFailed


@dataclass(frozen=True)
class Commit:
    hash: str  # short
    subject: str
    removed: bool = False  # only the old side has it


@dataclass(frozen=True)
class CodeChanges:
    commits: tuple[Commit, ...]  # newest first
    files: tuple[str, ...]


def find_repository(start: Path) -> Path:
    """The root of the work tree that holds `start`."""
    try:
        return Path(Git(start).using(LC_ALL="C").text("rev-parse", "--show-toplevel"))
    except GitFailed as error:
        if "not a git repository" not in error.cause:
            raise
        raise Refusal(
            f"{start} is not in a git repository.",
            "Run wbsweep in your project's repository, or make one: git init, git add, git commit.",
        ) from None


def resolve(git: Git, revision: str) -> tuple[str, str | None]:
    """The commit that a revision names, and its branch if it is one."""
    verify = ("rev-parse", "--quiet", "--verify")
    # In two steps, because a revision such as `:/fix` would swallow the suffix.
    named = None if revision.startswith(("-", "^")) else git.answer(*verify, revision)
    commit = named and git.answer(*verify, f"{named}^{{commit}}")
    if not commit:
        shallow = git.text("rev-parse", "--is-shallow-repository") == "true"
        raise Refusal(
            f"There is no commit {revision!r} in this {'shallow ' * shallow}clone.",
            f"Check the spelling, or get it with: git fetch{' --unshallow' * shallow}. "
            "A branch that is only on the remote is named like origin/main.",
        )
    ref = git.answer(*verify, "--symbolic-full-name", revision) or ""
    return commit, ref.split("/", 2)[2] if ref.startswith(("refs/heads/", "refs/remotes/")) else None


def changes_between(root: Path, old: str, new: str) -> CodeChanges | None:
    """None when either commit is not in this clone."""
    if old == new:
        return CodeChanges((), ())
    git = Git(root)
    if not (git.has_commit(old) and git.has_commit(new)):
        return None
    log = git.items("log", "-z", "--no-show-signature", "--left-right", "--format=%m%h %s", f"{old}...{new}")
    commits = [line.partition(" ") for line in log]
    return CodeChanges(
        tuple(Commit(mark[1:], subject, removed=mark[0] == "<") for mark, _, subject in commits),
        tuple(git.items("diff-tree", "-r", "-z", "--name-only", old, new)),
    )
