"""A launch's jobs on NGC: submitting each at most once, finding them again, and ending them."""

import contextlib
import time
from collections.abc import Callable, Sequence

from wbsweep.errors import WbsweepError
from wbsweep.targets.base import Job, JobState
from wbsweep.targets.ngc.client import Client, NgcError, parse
from wbsweep.targets.ngc.request import label
from wbsweep.targets.ngc.states import NgcJob

_PAUSES_S = (3, 8, 15)  # after each try: for the service to recover, and to list a job that it has taken


class Jobs:
    def __init__(self, client: Client, launch: str, age_s: float) -> None:
        self._client, self._launch = client, launch
        self._window = f"{7 + int(age_s // 86400)}D"  # by default the client lists only the last week

    def submit(self, name: str, send: Callable[[], str]) -> Job:
        """A submit has no idempotency key, and one that seems to fail may have made a job."""
        for pause_s in _PAUSES_S:
            try:
                return Job(name, NgcJob.read(parse(send())["job"]).id)
            except NgcError as error:
                failure = error
            time.sleep(pause_s if failure.may_pass else 0)
            try:
                found = self._listed([Job(name)])
            except NgcError:
                break  # without knowing, a second try could be paid for twice
            if found:
                return Job(name, found[name].id)
            if not failure.may_pass:
                break
        raise WbsweepError(failure.cause, failure.mend)

    def states(self, jobs: Sequence[Job]) -> dict[str, JobState]:
        try:
            listed = self._listed(jobs)
        except NgcError as error:
            return {job.name: JobState("unknown", error.cause) for job in jobs}
        return {
            job.name: listed[job.name].state if job.name in listed else self._unlisted(job) for job in jobs
        }

    def kill(self, jobs: Sequence[Job]) -> None:
        """The client's exit status is 0 also when this fails, so only the state can confirm it."""
        ids = [job.id for job in jobs if job.id]
        if without_id := [job for job in jobs if not job.id]:
            ids += (found.id for found in self._listed(without_id).values())
        if ids:
            self._client.call("batch", "kill", ",".join(ids))

    def log(self, job_id: str) -> str:
        with contextlib.suppress(NgcError):  # there is none before the job starts
            return self._client.call("batch", "log", job_id, form="ascii")
        return ""

    def _listed(self, jobs: Sequence[Job]) -> dict[str, NgcJob]:
        answer = self._client.ask("batch", "list", "--label", label(self._launch), "--duration", self._window)
        known = {key: each for each in map(NgcJob.read, answer) for key in (each.id, *each.labels)}
        keys = {job.name: job.id or label(self._launch, job.name) for job in jobs}
        return {name: known[key] for name, key in keys.items() if key in known}

    def _unlisted(self, job: Job) -> JobState:
        """A list holds only the caller's own jobs, and may miss one as its pages shift."""
        if not job.id:
            return JobState("absent")
        try:
            return NgcJob.read(self._client.ask("batch", "info", job.id)["job"]).state
        except NgcError as error:
            if error.is_not_found:
                return JobState("ended", "NGC no longer has it", failed=True)
            return JobState("unknown", error.cause)
