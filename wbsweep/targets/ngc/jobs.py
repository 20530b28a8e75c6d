"""A launch's jobs on NGC: submitting each at most once, finding them again, and ending them."""

import contextlib
import time
from collections.abc import Callable, Iterable, Sequence

from wbsweep.errors import WbsweepError
from wbsweep.targets.base import Job, JobState
from wbsweep.targets.ngc.client import Client, NgcError, parse
from wbsweep.targets.ngc.replies import NgcJob, OneJob
from wbsweep.targets.ngc.request import label
from wbsweep.targets.ngc.states import state_of

_PAUSES_S = (3, 8, 15)  # after each try: for the service to recover, and to list a job that it has taken
_DAY_S = 86400


class Jobs:
    def __init__(self, client: Client, launch: str, age_s: float) -> None:
        self._client, self._launch, self._age_s = client, launch, age_s

    def submit(self, name: str, send: Callable[[], str]) -> Job:
        """A submit has no idempotency key, and one that seems to fail may have made a job."""
        failure = None
        for pause_s in _PAUSES_S:
            try:
                job = Job(name, str(parse(send(), OneJob).job.id))
            except NgcError as error:
                failure = error
            else:
                if failure:
                    self._kill_twins(job)
                return job
            time.sleep(pause_s if failure.may_pass else 0)
            try:
                found = self._listed([Job(name)])[name]
            except NgcError:
                break  # without knowing, a second try could be paid for twice
            if found:
                return Job(name, next(iter(found)))
            if not failure.may_pass:
                break
        assert failure
        raise WbsweepError(failure.cause, failure.mend)

    def states(self, jobs: Sequence[Job]) -> dict[str, JobState]:
        try:
            listed = self._listed(jobs)
        except NgcError as error:
            return {job.name: JobState("unknown", error.cause) for job in jobs}
        return {job.name: self._state(job, listed[job.name]) for job in jobs}

    def kill(self, jobs: Sequence[Job]) -> None:
        ids = {job.id for job in jobs if job.id}
        with contextlib.suppress(NgcError):  # a job with no id is then left, which its state will show
            ids.update(*self._listed(jobs).values())
        self._kill(ids)

    def log(self, job_id: str) -> str:
        with contextlib.suppress(NgcError):  # there is none before the job starts
            return self._client.call("batch", "log", job_id, form="ascii")
        return ""

    def _kill_twins(self, job: Job) -> None:
        """What an earlier try made, and NGC listed too late."""
        with contextlib.suppress(NgcError):
            self._kill(id for id in self._listed([job])[job.name] if id != job.id)

    def _kill(self, ids: Iterable[str]) -> None:
        """The client's exit status is 0 also when this fails, so only the state can confirm it."""
        if listed := ",".join(sorted(ids)):
            self._client.call("batch", "kill", listed)

    def _listed(self, jobs: Sequence[Job]) -> dict[str, dict[str, JobState]]:
        """For each job, the state by id of all that NGC has under its id or its label."""
        # By default the client lists the week up to now, by this machine's clock, which may be behind.
        tomorrow = time.strftime("%Y-%m-%d::%H:%M:%S", time.gmtime(time.time() + _DAY_S))
        window = "--end-time", tomorrow, "--duration", f"{8 + int(self._age_s // _DAY_S)}D"
        answer = self._client.ask(list[NgcJob], "batch", "list", "--label", label(self._launch), *window)
        names = {key: job.name for job in jobs for key in (job.id, label(self._launch, job.name))}
        listed: dict[str, dict[str, JobState]] = {job.name: {} for job in jobs}
        for each in answer:
            for key in names.keys() & {str(each.id), *each.user_labels}:
                listed[names[key]][str(each.id)] = state_of(each)
        return listed

    def _state(self, job: Job, listed: dict[str, JobState]) -> JobState:
        own = [listed.get(job.id) or self._unlisted(job.id)] if job.id else []
        return min([*own, *listed.values()], key=lambda state: state.over, default=JobState("absent"))

    def _unlisted(self, job_id: str) -> JobState:
        """A list holds only the caller's own jobs, in one team and ACE.

        NGC keeps ended jobs, so even a 404 is no sign of an end. `ngc config` may name another org by now.
        """
        try:
            return state_of(self._client.ask(OneJob, "batch", "info", job_id).job)
        except NgcError as error:
            return JobState("unknown", error.cause)
