"""Running without a volume: each pod unpacks a copy of the launch folder from its Job's ConfigMap."""

import io
import tarfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from wbsweep.agent.layout import LaunchPaths
from wbsweep.errors import Refusal
from wbsweep.store.agent_zip import AgentZip
from wbsweep.store.code import Code
from wbsweep.store.mirror import SharedDisk
from wbsweep.targets.base import Batch

PARCEL = "parcel.tar.gz"
_PARCEL_BYTES = 1_000_000  # a ConfigMap holds 1 MiB
_CODE_BYTES = 700_000  # the rest is the agent's


class NoVolume(SharedDisk):
    is_shared = False

    def __init__(self, runs_dir: Path, root: str) -> None:
        super().__init__(runs_dir)
        self._root = root

    @property
    def root(self) -> str:
        return self._root


def check_fits(runs_dir: Path, code: Code) -> None:
    _packed(runs_dir, _archive_of(code), _CODE_BYTES)


def parcel(runs_dir: Path, launch: str, batch: Batch) -> bytes:
    paths = LaunchPaths(launch)
    own = [AgentZip().path, paths.orders, paths.spec(batch.name), paths.script(batch.name)]
    patch = [paths.patch] if batch.code.clone_url and batch.code.dirty_files else []
    return _packed(runs_dir, [*own, *patch, *_archive_of(batch.code)], _PARCEL_BYTES)


def _archive_of(code: Code) -> Sequence[str]:
    return [code.archive] if code.archive_sha256 else []


class _Limited(io.BytesIO):
    """So that a snapshot of gigabytes is refused without being read to its end."""

    def __init__(self, limit: int) -> None:
        super().__init__()
        self._limit = limit

    def write(self, content: bytes) -> int:  # type: ignore[override]
        if self.tell() + len(content) > self._limit:
            raise Refusal(
                f"Without a volume the code travels in a ConfigMap, so it may take {_CODE_BYTES // 1000} kB "
                "when compressed. This takes more.",
                "Name a claim in `kubernetes.volume`, or let the pods clone the code with --clone-url.",
            )
        return super().write(content)


def _packed(runs_dir: Path, paths: Iterable[str], limit: int) -> bytes:
    content = _Limited(limit)
    with tarfile.open(fileobj=content, mode="w:gz", dereference=True) as archive:
        for path in paths:
            archive.add(runs_dir / path, path)
    return content.getvalue()
