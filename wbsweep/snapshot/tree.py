"""The files of a commit as one flat list, with those of its submodules in their places."""

import hashlib
import os
import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from wbsweep.errors import Refusal
from wbsweep.snapshot.blobs import Blob, read_files
from wbsweep.snapshot.git import Git

SYMLINK, SUBMODULE, EXECUTABLE = "120000", "160000", "100755"
_MOST_LINKS_FOLLOWED = 40  # as on Linux


@dataclass(frozen=True)
class Submodule:
    path: str
    commit: str
    git: Git
    urls: tuple[str, ...]  # from .gitmodules, outermost first: each may be relative to the one before


@dataclass(frozen=True)
class Tree:
    files: dict[str, Blob] = field(default_factory=dict)
    submodules: list[Submodule] = field(default_factory=list)

    @cached_property
    def folders(self) -> set[str]:
        return folders_of(self.files)

    @cached_property
    def targets(self) -> dict[str, str]:
        """Of the symbolic links."""
        links = {path: blob for path, blob in self.files.items() if blob.mode == SYMLINK}
        return {path: os.fsdecode(b"".join(pieces)) for path, _, (_, pieces) in read_files(links)}

    def follow(self, path: str) -> str | None:
        """The file or folder that a relative path leads to through symbolic links, if the tree has it."""
        here, ahead, followed = "", path.split("/"), 0
        while ahead:
            here = posixpath.normpath(posixpath.join(here, ahead.pop(0)))
            if target := self.targets.get(here):
                followed += 1
                if target.startswith("/") or followed > _MOST_LINKS_FOLLOWED:
                    return None
                here, ahead = posixpath.dirname(here), target.split("/") + ahead
        return here if here in self.files or here in self.folders else None


def folders_of(files: Mapping[str, object] | set[str]) -> set[str]:
    folders = {"."}
    for folder in {path.rpartition("/")[0] for path in files}:
        while folder and folder not in folders:
            folders.add(folder)
            folder = folder.rpartition("/")[0]
    return folders


def digest(files: Mapping[str, Blob]) -> str:
    """Equal for equal files, whichever commit or patch they come from."""
    listing = sorted(f"{path}\0{blob.mode}{blob.id}\0" for path, blob in files.items())
    return hashlib.sha256(os.fsencode("".join(listing))).hexdigest()


def read_tree(git: Git, commit: str) -> Tree:
    tree = Tree()
    _add(tree, git, commit, "", ())
    return tree


def _add(tree: Tree, git: Git, commit: str, prefix: str, urls: tuple[str, ...]) -> None:
    pinned = {}
    for item in git.items("ls-tree", "-r", "-z", "--full-tree", commit):
        about, _, path = item.partition("\t")
        mode, _, object_id = about.split(" ")
        if mode == SUBMODULE:
            pinned[path] = object_id
        else:
            tree.files[prefix + path] = Blob(mode, object_id, git)
    declared = _declared_submodules(git, commit) if pinned else {}
    for path, inner_commit in pinned.items():
        keys = declared.get(path, {})
        inner = next((one for one in _clones(git, path, keys) if one.has_commit(inner_commit)), None)
        if inner:
            inner_urls = (*urls, keys.get("url", ""))
            tree.submodules.append(Submodule(prefix + path, inner_commit, inner, inner_urls))
            _add(tree, inner, inner_commit, f"{prefix}{path}/", inner_urls)
        elif keys and keys.get("update") != "none":  # git, too, leaves the others empty
            raise Refusal(
                f"Commit {inner_commit[:10]} of the submodule {prefix}{path} is not in this clone.",
                "Get it with: git submodule update --init --recursive, or git fetch in the submodule.",
            )


def _declared_submodules(git: Git, commit: str) -> dict[str, dict[str, str]]:
    """The keys that the commit's .gitmodules has for each path, with `name`."""
    by_name: dict[str, dict[str, str]] = {}
    for item in (git.answer("config", "-z", "--list", "--blob", f"{commit}:.gitmodules") or "").split("\0"):
        setting, _, value = item.partition("\n")
        name, _, key = setting.removeprefix("submodule.").rpartition(".")
        by_name.setdefault(name, {"name": name})[key] = value
    return {keys["path"]: keys for keys in by_name.values() if "path" in keys}


def _clones(git: Git, path: str, keys: Mapping[str, str]) -> Iterator[Git]:
    """Where a submodule's objects may be: it need not be checked out, on this branch or in this worktree."""
    if (git.folder / path / ".git").exists():
        yield Git(git.folder / path)
    if keys:
        for git_dir in (git.folder / git.text("rev-parse", "--git-dir"), git.common_dir):
            if (folder := git_dir / "modules" / keys["name"]).is_dir():
                yield Git(folder, ("--git-dir=.", "--work-tree=."))  # its own work tree may be gone
