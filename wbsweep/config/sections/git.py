"""The `git` section of the defaults file."""

from dataclasses import dataclass
from typing import Annotated

from wbsweep.config.fields import doc


@dataclass(frozen=True)
class GitSettings:
    commit: Annotated[str, doc("The revision to run.")] = "HEAD"
    clone_url: Annotated[str | None, doc("Jobs fetch the commit from here, in place of an archive.")] = None
    require_pushed: Annotated[bool, doc("Refuse a commit that is not on the remote.")] = False
    ignore_uncommitted: Annotated[tuple[str, ...], doc("Patterns of paths whose changes do not count.")] = ()
    archive_dir: Annotated[str | None, doc("Where snapshots are kept; by default in runs_dir.")] = None
