"""How the user's checkout differs from its commit, submodules included."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from wbsweep.errors import Refusal
from wbsweep.snapshot.git import Git
from wbsweep.snapshot.tree import SUBMODULE

_PATHS_IN_A_CALL = 500  # well within the limit on a command line
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10}  # in `git status --porcelain=v2`


@dataclass
class Checkout:
    git: Git
    prefix: str  # of a submodule's paths in the outermost repository
    base: str = ""  # the commit that it should be at
    branch: str | None = None
    changed: set[str] = field(default_factory=set)
    untracked: list[str] = field(default_factory=list)  # a folder ends with a slash
    ignored: list[str] = field(default_factory=list)
    submodules: list["Checkout"] = field(default_factory=list)  # those that differ
    added_or_removed: set[str] = field(default_factory=set)  # submodules, which no patch can carry

    def walk(self) -> Iterator["Checkout"]:
        yield self
        for submodule in self.submodules:
            yield from submodule.walk()

    def uncommitted(self, counts: Callable[[str], bool]) -> list[str]:
        paths = (one.prefix + path for one in self.walk() for path in one.changed | one.added_or_removed)
        return sorted(filter(counts, paths))

    def patch(self, counts: Callable[[str], bool]) -> bytes:
        """The changes, as a patch for the flat tree: a submodule's files are like any others."""
        for path in self.added_or_removed:
            if counts(self.prefix + path):
                raise Refusal(
                    f"The submodule {self.prefix}{path} was added or removed since the last commit.",
                    "Commit that change: it cannot travel uncommitted.",
                )
        paths = sorted(path for path in self.changed if counts(self.prefix + path))
        diff = ["diff-index", "--patch", "--binary", "--full-index", "--ignore-submodules=all"]
        diff += [f"--src-prefix=a/{self.prefix}", f"--dst-prefix=b/{self.prefix}", self.base, "--"]
        git = self.git.using("--literal-pathspecs")
        parts = [
            git.run(*diff, *paths[at : at + _PATHS_IN_A_CALL])
            for at in range(0, len(paths), _PATHS_IN_A_CALL)
        ]
        return b"".join(parts + [submodule.patch(counts) for submodule in self.submodules])


def read_checkout(git: Git, skip: str | None = None, prefix: str = "", base: str = "") -> Checkout:
    """`skip` is a folder not to look into."""
    checkout = Checkout(git, prefix)
    head = ""
    changes = {}  # path -> its mode and id in the base
    status = ["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"]
    status += ["--untracked-files=normal", "--ignored=matching", "--ignore-submodules=none"]
    for item in git.items(*status, *([f":(exclude,literal){skip}"] if skip else [])):
        kind, _, rest = item.partition(" ")
        if kind in _FIELDS_BEFORE_PATH:
            *about, path = item.split(" ", _FIELDS_BEFORE_PATH[kind])
            changes[path] = (about[3], about[6])
        elif kind != "#":
            (checkout.untracked if kind == "?" else checkout.ignored).append(prefix + rest)
        elif rest.startswith("branch.oid ") and not rest.endswith("(initial)"):
            head = rest.removeprefix("branch.oid ")
        elif rest.startswith("branch.head ") and not rest.endswith("(detached)"):
            checkout.branch = rest.removeprefix("branch.head ")
    checkout.base = base or head
    if checkout.base != head:  # a submodule that is at another commit than the pinned one
        raw = git.items("diff-tree", "-r", "-z", "--ignore-submodules=none", base, head)
        for line, path in zip(raw[::2], raw[1::2], strict=True):
            old_mode, _, old_id = line[1:].split(" ")[:3]
            changes[path] = (old_mode, old_id)
    for path, (old_mode, old_id) in changes.items():
        inner = Git(git.folder / path)
        is_repository = not inner.folder.is_symlink() and (inner.folder / ".git").exists()
        if old_mode == SUBMODULE and is_repository and inner.has_commit(old_id):
            checkout.submodules.append(read_checkout(inner, prefix=f"{prefix}{path}/", base=old_id))
        elif old_mode == SUBMODULE or is_repository:
            checkout.added_or_removed.add(path)
        else:
            checkout.changed.add(path)
    return checkout
