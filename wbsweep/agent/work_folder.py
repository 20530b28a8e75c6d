"""Each trial's private copy of the code, at the cost of one copy for each slot.

Hard links would let a trial that writes to a tracked file change every other trial's code. So a slot
lends real files to its trial. Afterwards it takes back those that are unchanged, and leaves links to the
snapshot in their place. What the trial wrote is never moved, so a crash at any point loses nothing.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import shutil
import stat
from typing import Any, Dict, Iterator, Mapping, NamedTuple

_FIRST_MTIME = 1_600_000_000
_CACHE = "__pycache__"


class File(NamedTuple):
    size: int
    mode: int
    mtime: int  # given to its copies. No two files share one, so copying one over another shows too.


Tree = Dict[str, Any]  # name -> Tree, File, or the text of a symbolic link
Changes = Dict[str, Any]  # name -> Changes of a folder, or None for an entry that is new, changed or gone


def read_tree(folder: str, links: Mapping[str, str]) -> Tree:
    tree = _scan(folder, itertools.count(_FIRST_MTIME))
    for path, target in links.items():
        *parents, name = path.split("/")
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[name] = target
    return tree


def _scan(folder: str, mtimes: Iterator[int]) -> Tree:
    tree: Tree = {}
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_symlink():
            tree[entry.name] = os.readlink(entry.path)
        elif entry.name.endswith("venv") and os.path.exists(f"{entry.path}/pyvenv.cfg"):
            tree[entry.name] = entry.path  # made by `setup`: large, and of no use in another place
        elif entry.is_dir() and entry.name != _CACHE:
            tree[entry.name] = _scan(entry.path, mtimes)
        elif entry.is_file():
            info = entry.stat()
            tree[entry.name] = File(info.st_size, info.st_mode | stat.S_IWUSR, next(mtimes))
    return tree


class Lender:
    def __init__(self, tree: Tree, source: str, snapshot: str, spare: str) -> None:
        """Copies are made from `source`, which `setup` may have added to, and wait in `spare`."""
        self._tree, self._source, self._snapshot, self._spare = tree, source, snapshot, spare
        self._stocked = False

    def lend(self, work: str) -> None:
        if not self._stocked:
            shutil.rmtree(self._spare, ignore_errors=True)
            _copy(self._tree, self._source, self._spare)
        self._stocked = False
        _merge(self._spare, work, "/" + "/".join(self._snapshot.split("/")[-2:]))

    def take_back(self, work: str) -> None:
        # If the trial has removed or locked its folder, the next one gets a new copy.
        with contextlib.suppress(OSError):
            if os.path.lexists(self._spare):  # what an earlier attempt's files stood in for
                shutil.rmtree(self._spare)
            if changes := _changes(self._tree, work):
                self._restock(self._tree, changes, work, "")
            else:
                self._leave_link(work, "")
            self._stocked = True

    def _leave_link(self, work: str, path: str) -> None:
        os.rename(work + path, self._spare + path)
        os.symlink(self._snapshot + path, work + path)

    def _restock(self, tree: Tree, changes: Changes, work: str, path: str) -> None:
        os.mkdir(self._spare + path)
        for name, node in tree.items():
            inner = f"{path}/{name}"
            if changes.get(name):
                self._restock(node, changes[name], work, inner)
            elif name in changes or isinstance(node, str):
                _copy(node, self._source + inner, self._spare + inner)
            else:
                self._leave_link(work, inner)
        if os.path.isdir(f"{work}{path}/{_CACHE}"):
            os.rename(f"{work}{path}/{_CACHE}", f"{self._spare}{path}/{_CACHE}")


def _copy(node: Tree | File | str, source: str, destination: str) -> None:
    if isinstance(node, File):
        shutil.copyfile(source, destination)
        os.chmod(destination, node.mode)
        os.utime(destination, (node.mtime, node.mtime))
    elif isinstance(node, str):
        os.symlink(node, destination)
    else:
        os.makedirs(destination)
        for name, child in node.items():
            _copy(child, f"{source}/{name}", f"{destination}/{name}")


def _merge(spare: str, work: str, snapshot: str) -> None:
    """Move the code in around whatever earlier attempts wrote.

    `snapshot` is how our own links end; how they begin changes when the repository is moved.
    """
    if not os.path.lexists(work):
        os.rename(spare, work)
    elif os.path.islink(work):
        if os.readlink(work).endswith(snapshot) or (os.path.islink(spare) and not os.path.exists(work)):
            os.unlink(work)
            os.rename(spare, work)
    elif os.path.isdir(work) and os.path.isdir(spare) and not os.path.islink(spare):
        for name in os.listdir(spare):
            _merge(f"{spare}/{name}", f"{work}/{name}", f"{snapshot}/{name}")


def _changes(tree: Tree, folder: str) -> Changes:
    changes: Changes = dict.fromkeys(tree)
    for entry in os.scandir(folder):
        node = tree.get(entry.name)
        if isinstance(node, dict) and entry.is_dir(follow_symlinks=False):
            changes[entry.name] = _changes(node, entry.path)
            if not changes[entry.name]:
                del changes[entry.name]
        elif _is_unchanged(node, entry):
            del changes[entry.name]
        elif entry.name != _CACHE:
            changes[entry.name] = None
    return changes


def _is_unchanged(node: object, entry: os.DirEntry[str]) -> bool:
    if isinstance(node, File):
        info = entry.stat(follow_symlinks=False)
        return (info.st_size, info.st_mode, info.st_mtime) == node and info.st_nlink == 1
    return isinstance(node, str) and entry.is_symlink() and os.readlink(entry.path) == node
