"""Reading many files out of git through one process, each in pieces of bounded size."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from wbsweep.errors import Refusal
from wbsweep.snapshot.git import Git

CHUNK = 1 << 20

Content = tuple[int, Iterable[bytes]]  # its size and its pieces


def read_blobs(git: Git, ids: Sequence[str]) -> Iterator[Content]:
    """Use up each content before asking for the next. A small one comes as a tuple of one piece."""
    with tempfile.TemporaryFile() as wanted:
        wanted.write("".join(f"{one}\n" for one in ids).encode())
        wanted.seek(0)
        with git.start("cat-file", "--batch", "--buffer", stdin=wanted.fileno()) as process:
            stream = process.stdout
            assert stream
            for object_id in ids:
                header = stream.readline().split()
                if len(header) != 3:
                    raise _unreadable(f"git cannot read the object {object_id} in {git.folder}.")
                size = int(header[2])
                yield size, (_read(stream, size),) if size <= CHUNK else read_pieces(stream, size)
                stream.read(1)


def read_pieces(stream: IO[bytes], size: int) -> Iterator[bytes]:
    for at in range(0, size, CHUNK):
        yield _read(stream, min(CHUNK, size - at))


def _read(stream: IO[bytes], size: int) -> bytes:
    if len(piece := stream.read(size)) != size:
        raise _unreadable("git gave only a part of a file.")
    return piece


def _unreadable(cause: str) -> Refusal:
    return Refusal(
        cause, "Check the repository with git fsck. A partial clone needs its remote to be in reach."
    )
