"""A file on its way into the workspace."""

import hashlib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Parcel:
    path: str  # where it belongs, relative to the runs folder
    size: int
    sha256: str

    @classmethod
    def of(cls, runs_dir: Path, path: str) -> "Parcel":
        checksum = hashlib.sha256()
        with open(runs_dir / path, "rb") as file:
            while piece := file.read(1 << 20):
                checksum.update(piece)
            return cls(path, file.tell(), checksum.hexdigest())

    @property
    def upload(self) -> str:
        """Beside its place, so that two launches with an equal file do not take each other's."""
        return f"{self.path}.{self.sha256[:16]}.upload"

    @property
    def receipt(self) -> str:
        """Uploaded after it. A job that finds the upload damaged removes this, and so it is sent again."""
        return f"{self.upload}.receipt"
