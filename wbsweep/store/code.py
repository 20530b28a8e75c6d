"""Which code a launch runs, and how it reaches a job."""

from dataclasses import dataclass

SNAPSHOTS = "snapshots"  # the folder of archives, within the runs folder


@dataclass(frozen=True)
class Code:
    commit: str
    branch: str | None = None
    fingerprint: str = ""  # equal for equal code, history and sweep files aside
    dirty_files: tuple[str, ...] = ()  # uncommitted changes that travel on top of the commit
    archive_sha256: str | None = None  # archive mode
    clone_url: str | None = None  # clone mode; without its token

    @property
    def archive(self) -> str:
        """The archive's path, relative to the runs folder."""
        return f"{SNAPSHOTS}/{self.archive_sha256}.tar"


# A job finds the credentials of `clone_url` in this variable, as USER:TOKEN.
GIT_CREDENTIALS = "WBSWEEP_GIT_CREDENTIALS"
