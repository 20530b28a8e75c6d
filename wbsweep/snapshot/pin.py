"""Deciding exactly which code a launch runs. Nothing is changed, in the repository or anywhere else."""

import os
import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from wbsweep.config.secrecy import from_environment
from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.snapshot.checkout import Checkout, read_checkout
from wbsweep.snapshot.git import Git, GitFailed
from wbsweep.snapshot.lfs import is_pointer
from wbsweep.snapshot.links import resolve_links
from wbsweep.snapshot.missing import CODE, dangling_links, untracked_sources
from wbsweep.snapshot.patch import apply_patch
from wbsweep.snapshot.paths import and_parents, some_of, within
from wbsweep.snapshot.remote import require_on, require_on_a_remote, seems_pushed
from wbsweep.snapshot.repository import resolve
from wbsweep.snapshot.tree import Tree, digest, read_tree
from wbsweep.snapshot.urls import is_local, split_credentials
from wbsweep.store.code import Code


@dataclass(frozen=True)
class Pin:
    root: Path
    code: Code
    tree: Tree = field(repr=False)  # what trials get
    patch: bytes = field(repr=False)
    notes: tuple[str, ...]  # for the preview
    links: dict[str, str]  # path in the repository -> real path; it replaces what the snapshot has there
    credentials: str | None = field(repr=False)  # for GIT_CREDENTIALS

    def has(self, path: str) -> bool:
        """Whether the snapshot holds this file or folder, named from the repository's root."""
        return not posixpath.isabs(path) and self.tree.follow(path) is not None

    def program(self, program: str, workdir: str) -> str:
        """The program as trials name it from the workdir. Both must be in the snapshot."""
        commit = f"commit {self.code.commit[:10]}"
        folder = None if posixpath.isabs(workdir) else self.tree.follow(workdir)
        if folder is None or folder in self.tree.files:
            raise Refusal(
                f"workdir {workdir} is not a folder in {commit}.",
                "Name a committed folder, starting at the repository's root.",
            )
        if program.startswith(("/", "~")) and (inside := within(self.root, program)):
            program = posixpath.relpath(f"/{inside}", f"/{folder}")
        path = posixpath.join(folder, program)
        if self.has(path):
            return program
        raise Refusal(f"The program {program} is not in {commit}.", self._mend(path, folder))

    def _mend(self, path: str, workdir: str) -> str:
        if not (inside := within(self.root, path)):
            return "Trials run only committed code: move it into the repository and commit it."
        if os.path.exists(self.root / inside):
            return f"Commit it first (git add {inside}), or name a commit that has it with --commit."
        namesakes = [one for one in self.tree.files if posixpath.basename(one) == posixpath.basename(path)]
        if namesakes:
            found = some_of([posixpath.relpath(f"/{one}", f"/{workdir}") for one in namesakes], " or ")
            return f"Did you mean {found}? The path starts at workdir, by default the repository's root."
        return "Check its path, which starts at workdir, by default the repository's root."


def pin(root: Path, settings: Settings, *, own_files: Sequence[Path], patch: bytes | None = None) -> Pin:
    """`patch` is an earlier launch's, empty if that was clean: the checkout's changes then play no part."""
    root = root.resolve()
    git = Git(root)
    history = within(root, settings.history_dir)
    if history == ".":
        raise Refusal("history_dir is the repository's root.", "Give the history a folder of its own.")
    in_history = (f"{history}/",) if history else ()
    own = {within(root, path) for file in own_files for path in (file.absolute(), file.resolve())}

    def is_history(path: str) -> bool:
        return path.startswith(in_history) and not path.endswith(CODE)

    def counts(path: str) -> bool:
        exempt = path in own or path.startswith(in_history)
        return not exempt and not _matches(path, settings.git.ignore_uncommitted)

    checkout = read_checkout(git, skip=history)
    commit, branch = _commit(checkout, settings.git.commit)
    notes: list[str] = []
    if patch is None:
        patch, notes = _uncommitted(checkout, commit, counts, settings.only_committed)
    tree, dirty_files = _patched(git, commit, patch)
    if dirty_files:
        notes.append(f"Uncommitted changes run on top of the commit: {some_of(dirty_files)}.")
    tree = Tree({path: blob for path, blob in tree.files.items() if not is_history(path)}, tree.submodules)
    links = resolve_links(git, tree, settings.link)

    untracked = [path for path in untracked_sources(checkout) if path not in tree.files and counts(path)]
    for note, paths in {
        "Not in git, so trials will not have them": untracked,
        "Symbolic links that will dangle in trials unless link names them": dangling_links(root, tree),
    }.items():
        if unlinked := sorted(path for path in paths if not any(map(links.get, and_parents(path)))):
            notes.append(f"{note}: {some_of(unlinked)}.")

    url, credentials = _clone_url(git, settings.git.clone_url)
    if url:
        _refuse_changed_lfs_files(tree)
        require_on(git, commit, tree, url, credentials)
    elif settings.git.require_pushed:
        require_on_a_remote(git, commit, tree)
    elif not seems_pushed(git, commit):
        notes.append(f"Commit {commit[:10]} is not pushed, so only this clone can run it again.")

    fingerprint = digest({path: blob for path, blob in tree.files.items() if path not in own})
    code = Code(commit, branch, fingerprint, tuple(dirty_files), clone_url=url)
    return Pin(root, code, tree, patch if dirty_files else b"", tuple(notes), links, credentials)


def _commit(checkout: Checkout, revision: str) -> tuple[str, str | None]:
    if revision != "HEAD":
        return resolve(checkout.git, revision)
    if not checkout.base:
        raise Refusal("This repository has no commit yet.", "Commit your code first: git add, git commit.")
    return checkout.base, checkout.branch


def _uncommitted(
    checkout: Checkout, commit: str, counts: Callable[[str], bool], only_committed: bool
) -> tuple[bytes, list[str]]:
    """The patch to ship, and notes."""
    if not (paths := checkout.uncommitted(counts)):
        return b"", []
    if not only_committed:
        return checkout.patch(counts), []
    if commit != checkout.base:  # who names another commit does not expect these edits to run
        return b"", [f"Uncommitted changes in the checkout are left out: {some_of(paths)}."]
    listed = some_of(paths, "\n  ")
    raise Refusal(
        f"These tracked files have uncommitted changes:\n  {listed}",
        "Commit or stash them, or run them as they are with --only-committed false.",
    )


def _patched(git: Git, commit: str, patch: bytes) -> tuple[Tree, list[str]]:
    tree = read_tree(git, commit)
    try:
        return apply_patch(git, tree, patch) if patch else (tree, [])
    except GitFailed as error:
        raise Refusal(
            f"The uncommitted changes do not fit on commit {commit[:10]}. {error.cause}",
            "Run the commit as it is with --only-committed true, or check it out and make the changes there.",
        ) from None


def _clone_url(git: Git, setting: str | None) -> tuple[str | None, str | None]:
    """An address, path or remote's name -> an address that works from any folder, and its credentials."""
    if not setting:
        return None, None
    setting = from_environment(setting)
    url = (git.answer("config", f"remote.{setting}.url") if is_local(setting) else None) or setting
    if is_local(url) and not url.startswith("file://"):
        url = os.path.normpath(git.folder / os.path.expanduser(url))
    return split_credentials(url)


def _refuse_changed_lfs_files(tree: Tree) -> None:
    if paths := [path for path, blob in tree.files.items() if blob.content and is_pointer(blob.content)]:
        raise Refusal(
            f"Uncommitted changes to Git LFS files cannot travel with git.clone_url: {some_of(paths)}.",
            "Commit and push them, or leave clone_url out so that the code travels as an archive.",
        )


def _matches(path: str, patterns: Sequence[str]) -> bool:
    """A pattern names a file or a folder above it. As in git's pathspecs, `*` matches slashes too."""
    tidy = [posixpath.normpath(pattern).lstrip("/") for pattern in patterns]
    tidy += [pattern.replace("**/", "") for pattern in tidy]
    return any(one == pattern or fnmatchcase(one, pattern) for pattern in tidy for one in and_parents(path))
