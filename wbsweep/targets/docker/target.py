"""The Docker target: one container for each job."""

import math
import re
import secrets
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property

from docker.errors import NotFound

from wbsweep.errors import Refusal, WbsweepError
from wbsweep.targets import gpus
from wbsweep.targets.base import Batch, Finding, Job, JobState, Needs, Placement, Target
from wbsweep.targets.docker import checks, images, mounts, starting, tracking
from wbsweep.targets.docker.container import Container, User
from wbsweep.targets.docker.engine import Engine, explained
from wbsweep.targets.docker.note import Note
from wbsweep.targets.nvml import visible_gpus

_AGENTS_MARGIN_S = 10  # to record its trials' ends once their grace period is over


class DockerTarget(Target):
    on_this_machine = True
    poll_s = 0.2
    _pinned: str | None = None

    @cached_property
    def engine(self) -> Engine:
        return Engine()

    @cached_property
    def image(self) -> str:
        if self.settings.image:
            return self.settings.image
        if self.settings.docker.dockerfile:
            return images.built_name(self.settings.docker, self.repository)
        raise Refusal(
            "The docker target needs an image, and none is named.",
            "Pass --image, or set image or docker.dockerfile in the defaults file.",
        )

    @property
    def _builds(self) -> bool:
        return not self.settings.image and bool(self.settings.docker.dockerfile)

    def check(self, needs: Needs) -> Placement:
        settings = self.settings
        checks.check_settings(settings, self.repository)
        num_gpus, notes = gpus.available(settings, needs.jobs, needs.dry_run)
        if (settings.services.jupyter or settings.services.webhost) and settings.docker.network != "host":
            notes += ("Set docker.network to host to reach the services from this machine.",)
        if settings.docker.dockerfile and not self._builds and not images.is_pinned(self.image):
            notes += (f"An image is named, so {settings.docker.dockerfile} is not built.",)
        try:
            notes += self._check_engine_and_image(num_gpus, needs.dry_run)
        except Refusal as refusal:
            if not needs.dry_run:
                raise
            notes += (refusal.cause,)
        return Placement(num_gpus, settings.python, settings.docker.setup, notes=notes)

    def provision(self) -> Iterator[str]:
        if self._builds:
            yield from images.build(self.engine, self.settings.docker, self.repository)
        elif not images.find(self.engine, self.image):
            yield from images.pull(self.engine, self.image)
        else:
            return
        self._pinned = None
        self._try_image()

    def pinned_image(self) -> str:
        if not self._pinned:
            try:
                engine = self.engine
            except Refusal:  # only a dry run gets this far without one
                return self.image
            self._pinned = self.image if images.is_pinned(self.image) else images.pin(engine, self.image)
        return self._pinned

    def render(self, batch: Batch) -> list[str]:
        devices = ("FREE_GPU",) * batch.placement.num_gpus
        return [self._container(batch, job, gpus.Reservation(devices)).as_command() for job in batch.jobs]

    def submit(self, batch: Batch) -> Iterator[Sequence[Job]]:
        for job in batch.jobs:
            with gpus.reserve(self.settings, batch.placement.num_gpus) as reservation:
                container = self._container(batch, job, reservation, live=True)
                # A folder within a mount is the user's own, and stays as it is.
                source = self.settings.source_dir or ""
                is_ours = source.startswith("/") and not any(m.covers(source) for m in container.mounts)
                Note.of(self.job_paths, job).begin(self.engine.name)
                with explained(f"start the container {container.name}"):
                    started = starting.start_job(self.engine, container, batch.variables, [source] * is_ours)
            yield [Job(job, started[:12])]

    def states(self, jobs: Sequence[Job]) -> dict[str, JobState]:
        notes = {job: Note.of(self.job_paths, job.name) for job in jobs}
        try:
            listed = tracking.containers_by_job(self.engine, self.launch)
        except WbsweepError as error:
            return {job.name: note.end or JobState("unknown", error.cause) for job, note in notes.items()}
        return {
            job.name: tracking.job_state(job, listed.get(job.name), note, self.engine)
            for job, note in notes.items()
        }

    def cancel(self, jobs: Sequence[Job]) -> None:
        def stop(container: tracking.Listed) -> None:
            with explained("stop a container"), suppress(NotFound):
                self.engine.api.stop(container["Id"], timeout=self._stop_timeout)

        listed = tracking.containers_by_job(self.engine, self.launch)
        with ThreadPoolExecutor(len(jobs) or 1) as pool:
            list(pool.map(stop, [listed[job.name] for job in jobs if job.name in listed]))

    def release(self, jobs: Sequence[Job]) -> None:
        """Containers remove themselves, but for those whose launcher died before it could start them."""
        names = {job.name for job in jobs}
        with suppress(Refusal):  # no engine, and so nothing to be done
            for name, container in tracking.containers_by_job(self.engine, self.launch).items():
                if name in names or tracking.is_abandoned(container):
                    with explained("remove a container"):
                        starting.remove(self.engine, container["Id"])

    def diagnose(self) -> Iterator[Finding]:
        yield gpus.diagnose(self.settings)
        subject = "Docker"
        try:
            yield Finding(subject, True, f"version {self.engine.version['Version']} at {self.engine.address}")
            subject = "containers"
            checks.check_settings(self.settings, self.repository)
            num_gpus, _ = gpus.available(self.settings, 1, dry_run=True)
            notes = self._check_engine_and_image(num_gpus, dry_run=False)
            yield Finding(subject, True, " ".join(notes) or f"{self.image} starts")
        except WbsweepError as error:
            yield Finding(subject, False, error.cause, error.mend)

    def _check_engine_and_image(self, num_gpus: int, dry_run: bool) -> tuple[str, ...]:
        checks.check_engine(self.engine, self.settings.docker, num_gpus)
        if self._builds:
            return (f"{self.image} will be built from {self.settings.docker.dockerfile}.",)
        if not images.find(self.engine, self.image):
            images.check_pullable(self.image)
            return (f"{self.image} is not on this machine, and will be pulled.",)
        if not dry_run:
            self._try_image(with_gpu=num_gpus > 0)
        return ()

    @property
    def _stop_timeout(self) -> int:
        return math.ceil(self.settings.grace) + _AGENTS_MARGIN_S

    def _name(self, job: str) -> str:
        return re.sub(r"[^A-Za-z0-9_.-]", "-", f"wbsweep-{self.launch}-{job}")

    def _container(
        self, batch: Batch, job: str, reservation: gpus.Reservation, live: bool = False
    ) -> Container:
        security = self.engine.security if live else frozenset()
        paths, user = self.job_paths, User.of(self.settings.docker, security).name
        env = {"HOME": starting.HOME, "USER": user, "LOGNAME": user}
        if reservation.devices:
            env["CUDA_VISIBLE_DEVICES"] = ",".join(map(str, range(len(reservation.devices))))
        else:
            env["NVIDIA_VISIBLE_DEVICES"] = "void"  # NVIDIA's images ask for every GPU
        outlives = paths.job_log(job), str(Note.of(paths, job).path)
        token_file = batch.variables.get("WANDB_IDENTITY_TOKEN_FILE")
        locks = enumerate(reservation.lock_files)
        return Container(
            name=self._name(job),
            image=batch.image or self.image,
            command=("sh", starting.START_SCRIPT, *outlives, *batch.command(job)),
            settings=self.settings.docker,
            security=security,
            labels=tracking.labels(self.launch, job, live),
            env=env,
            mounts=mounts.distinct(
                [
                    mounts.in_place(str(self.runs_dir)),
                    *(mounts.parse(text, self.repository) for text in self.settings.docker.mounts),
                    *mounts.for_links(batch.links.values()),
                    *([mounts.in_place(token_file, read_only=True)] if token_file else []),
                    *(mounts.Mount(path, f"{starting.GPU_LOCKS}/{n}", read_only=True) for n, path in locks),
                ]
            ),
            gpus=reservation.devices,
            stop_timeout=self._stop_timeout,
        )

    def _try_image(self, with_gpu: bool = False) -> None:
        job = f"check-{secrets.token_hex(3)}"
        devices = tuple(gpu.uuid for gpu in visible_gpus()[:1]) if with_gpu else ()
        docker, security = self.settings.docker, self.engine.security
        probe = Container(
            self._name(job),
            self.image,
            (),
            docker,
            security,
            tracking.labels(self.launch, job, live=True),
            gpus=devices,
        )
        checks.try_image(self.engine, self.settings, probe)
