"""Git LFS: the content that a pointer file stands for."""

import re
import tempfile
from collections.abc import Iterator

from wbsweep.errors import Refusal
from wbsweep.snapshot.blobs import Content, read_pieces
from wbsweep.snapshot.git import Git, GitFailed

POINTER_START = b"version https://git-lfs.github.com/spec/v1\n"
_POINTER = re.compile(re.escape(POINTER_START) + rb"(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize (\d+)\n")


def is_pointer(content: bytes) -> bool:
    return _POINTER.fullmatch(content) is not None


def lfs_content(git: Git, path: str, pointer: bytes) -> Content | None:
    """From the clone's store, or else downloaded as in a checkout. None if `lfs.fetchexclude` says not to."""
    object_id, stated_size = (word.decode() for word in _POINTER.findall(pointer)[0])
    stored = git.common_dir / "lfs/objects" / object_id[:2] / object_id[2:4] / object_id
    if stored.is_file() and stored.stat().st_size == int(stated_size):
        file = stored.open("rb")
    else:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        smudge = git.using("-c", "lfs.skipdownloaderrors=false", GIT_LFS_SKIP_SMUDGE="0")
        try:
            smudge.run("lfs", "smudge", "--", path, stdin=pointer, stdout=file.fileno())
        except GitFailed:  # its words may hold a remote's address, token and all
            file.close()
            raise Refusal(
                f"{path} is kept in Git LFS, is not in this clone, and could not be downloaded.",
                "Install git-lfs and get it with: git lfs fetch. "
                f"If trials do not need it: git config lfs.fetchexclude {path}",
            ) from None
    size = file.seek(0, 2)
    if size != int(stated_size):
        file.close()
        return None

    def pieces() -> Iterator[bytes]:
        with file:
            file.seek(0)
            yield from read_pieces(file, size)

    return size, pieces()
