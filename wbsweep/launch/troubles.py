"""Jobs that gave up or died, and a controller that did."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wbsweep.agent.cause import last_lines
from wbsweep.launch.handle import Launch
from wbsweep.launch.job_states import JobStatus
from wbsweep.launch.variables import masker

_LOGS_READ = 5  # each may be a round trip to a cluster, and they mostly say the same
_LINES_SHOWN = 10


@dataclass(frozen=True)
class Trouble:
    where: str
    message: str
    lines: tuple[str, ...] = ()


def troubles_of(launch: Launch, jobs: Sequence[JobStatus]) -> Iterator[Trouble]:
    """Jobs that `resume` has since replaced are left out."""
    ledger, never_started = launch.folder.ledger, []
    is_shared = launch.folder.mirror.is_shared  # or no agent is ever heard of
    for job in jobs:
        agent = job.agent
        has_died = job.state.phase == "ended" and job.name not in ledger.dismissed
        if job.name in ledger.replaced:
            continue
        if agent and agent.trouble:
            yield Trouble(f"job {job.name} on {agent.host}", agent.trouble)
        elif agent and has_died and not agent.left:
            yield Trouble(f"job {job.name} on {agent.host}", _with_detail("It died", job))
        elif has_died and not agent and (is_shared or job.state.failed):
            never_started.append(job)
    never_started.sort(key=lambda job: not job.state.failed)
    for job in never_started[:_LOGS_READ]:
        lines = last_lines(str(job.target.logs(job.job)))[-_LINES_SHOWN:]
        if lines or job.state.failed:  # or else it was called off while it waited
            message = _with_detail("It ended before its agent started" if is_shared else "It failed", job)
            yield Trouble(f"job {job.name}", message, tuple(map(masker(launch.settings, None).text, lines)))
    if ledger.controller_trouble:
        yield Trouble("the controller", ledger.controller_trouble)


def _with_detail(what: str, job: JobStatus) -> str:
    return f"{what}: {job.state.detail.rstrip('.')}." if job.state.detail else f"{what}."
