"""Which arrays jobs go into. Job BATCH-N is task N - OFFSET of an array named LAUNCH:BATCH+OFFSET."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Array:
    offset: int
    size: int
    throttle: int | None

    @property
    def indexes(self) -> range:
        return range(self.offset, self.offset + self.size)

    @property
    def option(self) -> str:
        return f"--array=0-{self.size - 1}" + (f"%{self.throttle}" if self.throttle else "")

    def naming(self, launch: str, batch: str, jobs_folder: str) -> list[str]:
        """The same as `submit_task` in job.bash gives."""
        log = f"{batch}+{self.offset}" if self.offset else batch
        output = f"{jobs_folder.replace('%', '%%')}/{log}-%a.log"
        return [self.option, f"--job-name={launch}:{batch}+{self.offset}", f"--output={output}"]


def split(jobs: int, at_once: int, array_size: int) -> list[Array]:
    """If there are more jobs than may run at once, each array is to wait for the one before it."""
    offsets = range(0, jobs, array_size)
    sizes = (min(array_size, jobs - offset) for offset in offsets)
    return [
        Array(offset, size, at_once if size > at_once else None)
        for offset, size in zip(offsets, sizes, strict=True)
    ]


def job_named(launch: str, array_name: str, task: int) -> str | None:
    found = re.fullmatch(rf"{re.escape(launch)}:(\w+)\+([0-9]{{1,10}})", array_name)
    return f"{found[1]}-{int(found[2]) + task}" if found else None


def batch_of(job: str) -> str:
    return job.rpartition("-")[0]


def index_of(job: str) -> int:
    return int(job.rpartition("-")[2])
