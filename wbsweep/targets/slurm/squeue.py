"""The launch's jobs in what squeue and sacct print. A site may have put scripts in their place."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from wbsweep.agent.ledger import Reason
from wbsweep.targets.base import Job
from wbsweep.targets.slurm.arrays import job_named

ENDED: dict[str, Reason] = {
    **dict.fromkeys(("COMPLETED", "CANCELLED", "FAILED"), "lost"),
    **dict.fromkeys(("NODE_FAIL", "BOOT_FAIL"), "node failure"),
    **dict.fromkeys(("TIMEOUT", "DEADLINE"), "timeout"),
    "PREEMPTED": "preempted",
    "OUT_OF_MEMORY": "out of host memory",
}
SQUEUE = "squeue --all --array --noheader --states=all --format='%i|%T|%N|%j|%r'"
SACCT = "sacct -XnP -o JobID,State,NodeList,JobName"
# In sacct a state may have a tail, as in "CANCELLED by 1000". The reason is free text.
_ROW = re.compile(r"([0-9]{1,10})_([0-9]{1,10})\|(\w+)(?: by \d+)?\|([^|]*)\|([^|]*)\|?(.*)")


@dataclass(frozen=True)
class Task:
    id: str
    state: str
    why: str
    node: str

    @property
    def is_live(self) -> bool:
        return self.state not in ENDED


@dataclass(frozen=True)
class Listing:
    tasks: dict[str, list[Task]]  # by job, the oldest first
    arrays: set[str]  # the ids of all that are listed
    unclear: list[str]  # lines that may be about a live job of the launch


def array_of(id: str | None) -> str:
    return (id or "").partition("_")[0]


def read_listing(reply: str, launch: str, jobs: Sequence[Job]) -> Listing:
    names = {job.id: job.name for job in jobs}  # for jobs that someone has renamed
    tasks: dict[str, list[Task]] = {}
    others = []
    for line in reply.split("\n"):
        if row := _ROW.fullmatch(line.strip()):
            array, number, state, node, name, why = row.groups()
            id = f"{array}_{number}"
            if job := names.get(id) or job_named(launch, name, int(number)):
                tasks.setdefault(job, []).append(Task(id, state, why, node))
                continue
        others.append(line)
    for each in tasks.values():
        each.sort(key=lambda task: int(array_of(task.id)))
    return Listing(tasks, set(re.findall(r"(?m)^[0-9]+", reply)), _unclear(others, launch, jobs))


def _unclear(lines: Iterable[str], launch: str, jobs: Sequence[Job]) -> list[str]:
    marks = {f"{launch}:", *(f"{array_of(job.id)}_" for job in jobs if job.id)}
    is_ours = re.compile(rf"(?<![0-9])({'|'.join(map(re.escape, marks))})")
    return [
        line.strip()
        for line in lines
        if is_ours.search(line) and ENDED.keys().isdisjoint(re.findall(r"\w+", line))
    ]
