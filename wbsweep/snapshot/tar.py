"""A tar file whose bytes depend on nothing but the files' paths, modes and contents.

`git archive` would drop `export-ignore` files and submodules, and its output varies with the time and the
user's config.
"""

import os
import struct
import tarfile
import zlib
from collections.abc import Iterator, Mapping

from wbsweep.snapshot.blobs import Blob, read_files
from wbsweep.snapshot.lfs import is_pointer, lfs_content
from wbsweep.snapshot.tree import EXECUTABLE, SYMLINK

_TIME = 946684800  # 2000; tar warns of 1970
_NAME, _LARGEST = 100, 8**11 - 1  # what a plain header has room for
_HEADER = struct.Struct("100s8s16s12s12s8s101s255s")


def tar_pieces(files: Mapping[str, Blob], left_as_pointers: list[str]) -> Iterator[bytes]:
    """`left_as_pointers` gains the LFS files that the user's config keeps from being downloaded."""
    for path, blob, (size, pieces) in read_files(files):
        if blob.mode == SYMLINK:
            yield _any_header(path, 0o777, target=os.fsdecode(b"".join(pieces)))
            continue
        if isinstance(pieces, tuple) and is_pointer(pieces[0]):
            if content := lfs_content(blob.git, path, pieces[0]):
                size, pieces = content
            else:
                left_as_pointers.append(path)
        yield _header(path, 0o755 if blob.mode == EXECUTABLE else 0o644, size)
        yield from pieces
        yield bytes(-size % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _header(path: str, mode: int, size: int) -> bytes:
    """The usual case by hand, since `tarfile` takes longer over a header than git does over a file."""
    name = os.fsencode(path)
    if len(name) > _NAME or size > _LARGEST:
        return _any_header(path, mode, size)
    numbers = b"%07o" % mode, b"0000000\0" * 2, b"%011o" % size, b"%011o" % _TIME
    block = _HEADER.pack(name, *numbers, b" " * 8, b"0", b"ustar  ")
    checksum = zlib.adler32(block, 0) & 0xFFFF  # the low half is the sum of the bytes
    return b"%b%06o\0%b" % (block[:148], checksum, block[155:])


def _any_header(path: str, mode: int, size: int = 0, target: str = "") -> bytes:
    member = tarfile.TarInfo(path)
    member.mode, member.size, member.mtime, member.linkname = mode, size, _TIME, target
    member.type = tarfile.SYMTYPE if target else tarfile.REGTYPE
    return member.tobuf(tarfile.GNU_FORMAT)
