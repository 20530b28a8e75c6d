"""The `link` setting: paths of the checkout that trials share in place of copying."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from wbsweep.errors import Refusal
from wbsweep.snapshot.git import Git
from wbsweep.snapshot.paths import and_parents, within
from wbsweep.snapshot.tree import Tree, folders_of

_PLACEHOLDERS = (".gitkeep", ".keep", ".gitignore")  # they only make git keep a folder
_NEVER_LINKED = (".git", "__pycache__")


def resolve_links(git: Git, tree: Tree, wanted: Sequence[str]) -> dict[str, str]:
    """Path in the repository -> the real path that it stands for. No link leads to a tracked file."""
    if not wanted:
        return {}
    root = git.folder
    files = {*tree.files, *git.items("ls-files", "-z", "--recurse-submodules")}
    tracked = {path for path in files if os.path.basename(path) not in _PLACEHOLDERS}
    holding_tracked = folders_of(tracked)

    def untracked_parts(path: str) -> Iterator[tuple[str, str]]:
        real = os.path.realpath(root / path)
        inside = within(root, real)
        if not os.path.isdir(real) or not {path, inside} & holding_tracked:
            if inside not in tracked:
                yield path, real
        else:
            for name in sorted(os.listdir(real)):
                child = f"{path}/{name}"
                goes_round = (
                    os.path.islink(root / child) and within(root, (root / child).resolve()) in holding_tracked
                )
                if name not in _NEVER_LINKED + _PLACEHOLDERS and not goes_round:
                    yield from untracked_parts(child)

    paths = sorted({_past_tracked_links(root, tree, _checked(root, one)) for one in wanted})
    outermost = [path for path in paths if not any(path.startswith(f"{other}/") for other in paths)]
    return {path: real for one in outermost for path, real in untracked_parts(one)}


def _past_tracked_links(root: Path, tree: Tree, path: str) -> str:
    """A trial's copy has the commit's symbolic links, and nothing may be put into it through one."""
    for part in and_parents(path):
        if part in tree.targets:
            if (target := tree.follow(part)) in tree.folders:
                return _past_tracked_links(root, tree, os.path.normpath(f"{target}{path[len(part) :]}"))
            return part
    return path


def _checked(root: Path, link: str) -> str:
    path = within(root, link)
    if path in (None, "."):
        raise Refusal(
            f"link: {link} is not a path inside the repository.",
            "Name a path such as data/. For one that lies elsewhere, make a symbolic link to it first.",
        )
    assert path
    if not os.path.lexists(root / path):
        raise Refusal(
            f"link: there is no {path} in {root}.",
            "Create it, or take it out of link. Paths start at the repository's root.",
        )
    return path
