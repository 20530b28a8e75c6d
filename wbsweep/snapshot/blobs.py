"""Reading many files out of git, each in pieces of bounded size."""

import itertools
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from subprocess import DEVNULL
from typing import IO, NamedTuple

from wbsweep.errors import Refusal
from wbsweep.snapshot.git import Git

CHUNK = 1 << 20
_FILES_FOR_A_GIT, _MOST_GITS = 1000, 3

Content = tuple[int, Iterable[bytes]]  # its size and its pieces


class Blob(NamedTuple):
    mode: str
    id: str
    git: Git  # the repository that holds it
    content: bytes | None = None  # of an uncommitted file, which no repository holds


def read_files(files: Mapping[str, Blob]) -> Iterator[tuple[str, Blob, Content]]:
    """In the order of their paths. Inflating is most of the work, so several gits take turns at it."""
    gits = 1 + min(len(files) // _FILES_FOR_A_GIT, _MOST_GITS - 1, (os.cpu_count() or 1) - 1)
    turns = [(path, files[path], index % gits) for index, path in enumerate(sorted(files))]
    wanted: dict[tuple[int, int], tuple[Git, list[str]]] = {}
    for _, blob, turn in turns:
        if blob.content is None:
            wanted.setdefault((id(blob.git), turn), (blob.git, []))[1].append(blob.id)
    streams = {key: read_blobs(git, ids) for key, (git, ids) in wanted.items()}
    for path, blob, turn in turns:
        if blob.content is None:
            yield path, blob, next(streams[id(blob.git), turn])
        else:
            yield path, blob, (len(blob.content), (blob.content,))
    for _ in itertools.chain(*streams.values()):  # lets each git end
        pass


def read_blobs(git: Git, ids: Sequence[str]) -> Iterator[Content]:
    """Use up each content before asking for the next. A small one comes as a tuple of one piece."""
    listing = "".join(f"{one}\n" for one in ids).encode()
    with tempfile.TemporaryFile() as wanted:
        wanted.write(listing)
        wanted.seek(0)
        if any(git.common_dir.glob("objects/pack/*.promisor")):
            # A partial clone. This fetches what it lacks in one request; cat-file would make one for each.
            git.run("pack-objects", "--quiet", "--window=0", "--stdout", stdin=listing, stdout=DEVNULL)
        with git.start("cat-file", "--batch", "--buffer", stdin=wanted.fileno(), stderr=DEVNULL) as process:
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
