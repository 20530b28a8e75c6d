"""Putting uncommitted changes on top of a commit, in an index and object store of our own."""

import tempfile

from wbsweep.snapshot.blobs import Blob, read_blobs
from wbsweep.snapshot.git import Git
from wbsweep.snapshot.tree import Tree


def apply_patch(git: Git, tree: Tree, patch: bytes) -> tuple[Tree, list[str]]:
    """The patched tree, and the paths at which it differs."""
    stores = [git, *(submodule.git for submodule in tree.submodules)]
    with tempfile.TemporaryDirectory(prefix="wbsweep-") as folder:
        scratch = git.using(
            *("-c", "core.splitIndex=false", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"),
            GIT_INDEX_FILE=f"{folder}/index",
            GIT_OBJECT_DIRECTORY=folder,
            GIT_ALTERNATE_OBJECT_DIRECTORIES=":".join(_quoted(f"{one.common_dir}/objects") for one in stores),
        )
        listing = "".join(f"{blob.mode} {blob.id}\t{path}\0" for path, blob in tree.files.items())
        scratch.text("update-index", "-z", "--index-info", stdin=listing)
        scratch.run("apply", "--cached", "--whitespace=nowarn", stdin=patch)
        files, changed = {}, {}
        for item in scratch.items("ls-files", "--stage", "-z"):
            about, _, path = item.partition("\t")
            mode, object_id, _ = about.split(" ")
            if (old := tree.files.get(path)) and (old.mode, old.id) == (mode, object_id):
                files[path] = old
            else:
                changed[path] = Blob(mode, object_id, _owner(tree, path, git))
        ids = [blob.id for blob in changed.values()]
        for (_, chunks), (path, blob) in zip(read_blobs(scratch, ids), changed.items(), strict=True):
            files[path] = blob._replace(content=b"".join(chunks))
    return Tree(files, tree.submodules), sorted(changed.keys() | (tree.files.keys() - files.keys()))


def _owner(tree: Tree, path: str, outermost: Git) -> Git:
    return next((one.git for one in reversed(tree.submodules) if path.startswith(f"{one.path}/")), outermost)


def _quoted(path: str) -> str:
    """In git's list of object stores, a path with a colon needs C quotes."""
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'
