"""The custom target. Its jobs share a disk with the launcher."""

import contextlib
import os
import re
import shutil
import socket
import sys
import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ClassVar

from wbsweep.config.sections.custom import CustomSettings
from wbsweep.errors import Refusal, WbsweepError
from wbsweep.store.files import write_atomically
from wbsweep.targets.base import Batch, Finding, Job, JobState, Needs, Placement, Target
from wbsweep.targets.custom.notes import Notes, read, start_text
from wbsweep.targets.custom.scheduler import Scheduler
from wbsweep.targets.custom.submit_command import check_submit, start_script, submit_values
from wbsweep.targets.secret_files import secrets_folder, write_secrets
from wbsweep.targets.templates import check_template, fill, placeholders

_CHOOSE_A_SERVICE = ("DOCKER_HOST", "DOCKER_CONTEXT", "SLURM_CONF", "SLURM_CLUSTERS")
_LISTED_WITHIN_S = 15
_CANCEL_MARGIN_S = 60  # beyond the grace period, as a cancel command may wait for the job's end


class CustomTarget(Target):
    poll_s = 5
    section: ClassVar[str] = "custom"

    @property
    def commands(self) -> CustomSettings:
        return self.settings.custom

    def check(self, needs: Needs) -> Placement:
        self._check_commands()
        spec, notes = {}, []
        if needs.controller_process and not self.on_this_machine:
            if self.settings.image:
                raise Refusal(
                    "This search needs the local controller's process, which a job in an image cannot run.",
                    "Use --controller wandb, a grid or random search with an end, or no image.",
                )
            spec["controller_command"] = [
                sys.executable,
                "-m",
                "wbsweep.controllers.local",
                self.job_paths.root,
            ]
            notes.append(f"The controller runs inside a job, which must be able to run {sys.executable}.")
        if self.commands.state and needs.jobs and not needs.dry_run:
            try:
                self._listing()
            except WbsweepError as error:
                raise Refusal(error.cause, "It must succeed also when there is no job.") from None
        num_gpus = self.settings.num_gpus or 0
        return Placement(num_gpus, self.settings.python, self.commands.setup, spec, tuple(notes))

    def render(self, batch: Batch) -> list[str]:
        return [self.submit_command(batch, job) for job in batch.jobs]

    def submit_command(self, batch: Batch, job: str) -> str:
        return fill(self.commands.submit or "", self.values(batch, job))

    def values(self, batch: Batch, job: str) -> dict[str, str]:
        values = submit_values(self, batch, job, self.job_name(job))
        return {**values, "secrets_dir": str(secrets_folder(self.launch, job))}

    def job_name(self, job: str) -> str:
        """Short, since listings cut long names; with a letter first, as some schedulers demand."""
        return f"{job}-{self.launch.partition('_')[0]}"

    def submit(self, batch: Batch) -> Iterator[Sequence[Job]]:
        script = start_text(self.job_paths, batch, secrets_folder(self.launch, ""))
        write_atomically(self.runs_dir / start_script(self, batch.name), os.fsencode(script))
        scheduler, jobs = self._scheduler(batch.secrets), []
        try:
            for name in batch.jobs:
                notes = Notes.of(self.job_paths, name)
                write_secrets(secrets_folder(self.launch, name), batch.variables)
                is_listed = partial(self._is_known, Job(name)) if self.commands.state else None
                scheduler.submit(self.submit_command(batch, name), notes, is_listed)
                jobs.append(Job(name, self._id(Job(name))))
                yield jobs[-1:]
                if len(jobs) == 1:
                    self._try_commands(jobs[0], notes)
        except WbsweepError:
            self.release([Job(name) for name in batch.jobs[len(jobs) :]])
            raise
        finally:
            self.states(jobs)  # which notes those that are listed

    def states(self, jobs: Sequence[Job]) -> dict[str, JobState]:
        listing, why_unknown = None, f"`{self.section}.state` is not set"
        if self.commands.state:
            try:
                listing, why_unknown = self._listing(), "the state command has never listed it"
            except WbsweepError as error:
                why_unknown = " ".join(error.cause.split())
        return {job.name: self._state(job, listing) or JobState("unknown", why_unknown) for job in jobs}

    def cancel(self, jobs: Sequence[Job]) -> None:
        """With no cancel command, agents still read the order to stop."""

        def cancel(job: Job) -> None:
            if not (self.commands.cancel and (job_id := self._id(job))):
                return
            command = fill(self.commands.cancel, {"job_id": job_id, "job_name": self.job_name(job.name)})
            with contextlib.suppress(WbsweepError):  # it may just have ended; its state will tell
                self._scheduler().run("cancel", command, self.settings.grace + _CANCEL_MARGIN_S)
                Notes.of(self.job_paths, job.name).dropped.write_text("cancelled")

        with ThreadPoolExecutor(16) as pool:
            list(pool.map(cancel, jobs))

    def release(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            shutil.rmtree(secrets_folder(self.launch, job.name), ignore_errors=True)

    def diagnose(self) -> Iterator[Finding]:
        self.check(Needs(1, "local"))
        yield Finding("submit command", True, "its placeholders are known; it has not been run")
        state = "it answers" if self.commands.state else "none: after a job is killed, use resume --gone JOB"
        yield Finding("state command", True, state)

    def _check_commands(self) -> None:
        commands = self.commands
        if not commands.submit:
            raise Refusal(
                "The custom target needs a submit command.",
                'Set `custom.submit`, such as: sbatch -J {job_name} --wrap "exec {agent_cmd}"',
            )
        check_submit(self, f"{self.section}.submit", commands.submit, ["secrets_dir"])
        if placeholders(commands.state or ""):
            raise Refusal(
                "`custom.state` takes no placeholder: it must list all of your unfinished jobs.",
                "Write one such as: squeue --me --all --noheader --format '%i %j'",
            )
        check_template("custom.cancel", commands.cancel or "", ["job_id", "job_name"])
        try:
            re.compile(commands.job_id or "")
        except re.error as error:
            raise Refusal(
                f"`custom.job_id` is no regular expression: {error}.", r"Write one such as 'job (\d+)'."
            ) from None

    def _try_commands(self, job: Job, notes: Notes) -> None:
        """On the first job, so that a wrong pattern or state command does not lose track of many."""
        if not job.id:
            raise WbsweepError(
                f"`custom.job_id` finds no id in the submit command's output: {read(notes.output)[-300:]!r}",
                "The job may run all the same. Mend the pattern for the next launch.",
            )
        deadline = time.monotonic() + _LISTED_WITHIN_S
        while self.commands.state and not self._is_known(job):
            if time.monotonic() > deadline:
                raise WbsweepError(
                    f"The job {job.id} was submitted, but the state command does not list it.",
                    "That must print each job's whole id or name. If it does, the job died at once: "
                    f"it must be able to see {self.runs_dir}.",
                )
            time.sleep(1)

    def _is_known(self, job: Job) -> bool:
        return self.states([job])[job.name].phase != "unknown"

    def _scheduler(self, secrets: Collection[str] = ()) -> Scheduler:
        hidden = {"WANDB_API_KEY", *self.settings.secrets, *secrets}
        return Scheduler(self.section, self.repository, self.commands.job_id, hidden)

    def _listing(self) -> set[str]:
        return self._scheduler().listing(fill(self.commands.state or "", {}))

    def _id(self, job: Job) -> str | None:
        if not self.commands.job_id:
            return self.job_name(job.name)
        return job.id or self._scheduler().job_id(read(Notes.of(self.job_paths, job.name).output))

    def _state(self, job: Job, listing: set[str] | None) -> JobState | None:
        notes = Notes.of(self.job_paths, job.name)
        if not notes.output.exists():
            return JobState("absent")
        if listing is None:
            return notes.end
        places = read(notes.listed).splitlines()
        if not listing.isdisjoint({self._id(job), self.job_name(job.name)}):
            if _here() not in places:
                with contextlib.suppress(OSError), notes.listed.open("a") as file:
                    print(_here(), file=file)
            return JobState("running" if notes.has_started else "queued")
        # Only a listing that has shown the job can tell that it is gone: it may cut ids short.
        if _here() in places or (places and notes.was_interrupted):
            return notes.end or JobState("ended", "the scheduler no longer has it", failed=True)
        return notes.end or (JobState("unknown", f"it was listed only for {places[0]}") if places else None)


def _here() -> str:
    """For another user, or on another machine, the same command may list other jobs."""
    service = (f"{name}={os.environ[name]}" for name in _CHOOSE_A_SERVICE if name in os.environ)
    return " ".join([f"user {os.getuid()} on {socket.gethostname()}", *service])
