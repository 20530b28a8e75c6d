"""The Slurm target."""

import contextlib
import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from shlex import join, quote

import msgspec

from wbsweep.agent.layout import LaunchPaths
from wbsweep.config.settings import Settings
from wbsweep.errors import WbsweepError
from wbsweep.store.files import write_atomically
from wbsweep.store.mirror import Mirror, SharedDisk
from wbsweep.targets.base import Batch, Finding, Job, JobState, Needs, Placement, Target
from wbsweep.targets.secret_files import as_shell_exports
from wbsweep.targets.shell import ShellError
from wbsweep.targets.shell_mirror import ShellMirror
from wbsweep.targets.slurm import script
from wbsweep.targets.slurm.arrays import Array, batch_of
from wbsweep.targets.slurm.containers import wants_container
from wbsweep.targets.slurm.doctor import examine_node
from wbsweep.targets.slurm.login import Login
from wbsweep.targets.slurm.paths import ClusterPaths, exists
from wbsweep.targets.slurm.plan import Plan, Planner
from wbsweep.targets.slurm.refusals import explain
from wbsweep.targets.slurm.sbatch import before_sbatch, export_withheld, submitted_as
from wbsweep.targets.slurm.site import COUNT_JOBS
from wbsweep.targets.slurm.squeue import array_of
from wbsweep.targets.slurm.states import Queue, Submission


class SlurmTarget(Target):
    has_queue = True
    _plan: Plan  # from `check`

    def __init__(self, settings: Settings, repository: Path, launch: str) -> None:
        super().__init__(settings, repository, launch)
        self._login = Login(settings.slurm.host)
        self._opened = time.monotonic()

    @property
    def poll_s(self) -> float:  # type: ignore[override]
        """Everyone shares Slurm's controller, so a long wait asks it rarely."""
        return min(max((time.monotonic() - self._opened) / 30, 0.5), 30)

    @cached_property
    def mirror(self) -> Mirror:
        if not self.settings.slurm.host:
            return SharedDisk(self.runs_dir)
        root = re.sub("^~(/|$)", "./", self.settings.slurm.runs_dir)
        if "$" in root:
            root = ClusterPaths.ask(self._login, self.settings, self.repository).full(root)
        return ShellMirror(self._login, self.runs_dir, root)

    def check(self, needs: Needs) -> Placement:
        self._plan = Planner(self._login, self, needs).plan()
        if self.settings.slurm.host:  # which spares asking again, and lets a dry run do without the host
            self.mirror = ShellMirror(self._login, self.runs_dir, self._plan.runs_root)
        return self._plan.placement

    def pinned_image(self) -> str | None:
        return self.settings.image if wants_container(self.settings) else None

    def provision(self) -> Iterator[str]:
        container = self._plan.container
        if not (container and container.can_convert) or exists(self._login, container.file):
            return
        yield f"Converting {self.settings.image} for {container.runtime}."
        try:
            self._login.ask(container.conversion())
        except ShellError as error:
            raise WbsweepError(
                f"Could not convert {self.settings.image}: {error.said}",
                "Check its name and your login to its registry, or name a converted file in --image.",
            ) from None

    def render(self, batch: Batch) -> list[str]:
        arrays = self._plan.arrays(len(batch.jobs), self._plan.site.queued, bool(batch.after))
        commands = [
            script.sbatch(self._plan, self.launch, batch, array, "PREVIOUS" if array.offset else None)
            for array in arrays
        ]
        submitted = sum(array.size for array in arrays)
        return [*commands, script.job_script(self._plan, self.launch, batch, submitted)]

    def submit(self, batch: Batch) -> Iterator[Sequence[Job]]:
        is_limited = self.settings.slurm.max_queued_jobs
        queued = int(self._login.ask_each({"jobs": COUNT_JOBS})["jobs"]) if is_limited else 0
        if not (arrays := self._plan.arrays(len(batch.jobs), queued, bool(batch.after))):
            raise WbsweepError(f"You have {queued} jobs in Slurm by now, as many as `slurm.max_queued_jobs`.")
        site, id = self._plan.site, None
        secrets = f"{site.secrets_dir}/{self.launch}.{batch.name}"
        made = Submission(site.cluster, site.user, time.time(), sum(each.size for each in arrays), secrets)
        try:
            self._write_files(batch, made)
            for array in arrays:
                id, cluster = self._sbatch(batch, array, id)
                if cluster not in ("", site.cluster):  # a site's own sbatch may choose one
                    self._keep(batch, replace(made, cluster=cluster))
                yield [Job(batch.jobs[index], f"{id}_{index - array.offset}") for index in array.indexes]
        except WbsweepError:
            if id is None:
                self.release([Job(name) for name in batch.jobs])
            raise
        if batch.after:
            self._follow(batch, batch.after, f"{id} {batch.name} {self.settings.num_machines}\n")

    def states(self, jobs: Sequence[Job]) -> dict[str, JobState]:
        try:
            return self._queue(jobs).states(jobs)
        except ShellError as error:
            return {job.name: JobState("unknown", error.said) for job in jobs}

    def cancel(self, jobs: Sequence[Job]) -> None:
        # Marked first, so that none of them is submitted, or goes on in another, after the look at the queue.
        self._mark_ended(jobs, "0 cancelled")
        queue = self._queue(jobs)
        if tasks := [task for job in jobs for task in queue.live(job.name)]:
            # Those that wait go first, or they would start in the place of those that run.
            ids = (task.id for task in sorted(tasks, key=lambda task: task.state != "PENDING"))
            self._login.ask(f"echo {join(ids)} | xargs scancel --quiet")

    def release(self, jobs: Sequence[Job]) -> None:
        """Jobs remove their secrets themselves, unless the last was killed or never ran."""
        self._mark_ended([job for job in jobs if not job.id], "0 not submitted")  # its sbatch may yet arrive
        with contextlib.suppress(ShellError):
            made = self._submissions(jobs)
            if batches := made.keys() - self._queue(jobs).live_batches:
                self._login.run(join(["rm", "-rf", *(made[batch].secrets for batch in batches)]))

    def diagnose(self) -> Iterator[Finding]:
        links = {path: str(self.repository / path) for path in map(os.path.normpath, self.settings.link)}
        self.check(Needs(self.settings.num_machines, "local", links=links))
        site = self._plan.site
        yield Finding("Slurm", True, f"{site.cluster}, version {site.version}, would accept these jobs")
        yield from examine_node(self._login, self._plan)

    def _submission_file(self, batch: str) -> str:
        return f"{LaunchPaths(self.launch).jobs}/{batch}.slurm.json"

    def _write(self, files: dict[str, bytes]) -> None:
        for path, content in files.items():
            write_atomically(self.runs_dir / path, content)
        self.mirror.push(list(files))

    def _keep(self, batch: Batch, made: Submission) -> None:
        self._write({self._submission_file(batch.name): msgspec.json.encode(made)})

    def _write_files(self, batch: Batch, made: Submission) -> None:
        self._keep(batch, made)
        texts = script.files(self._plan, self.launch, batch, made.submitted)
        self._write({path: os.fsencode(text) for path, text in texts.items()})
        if batch.variables or self._plan.site.withheld:
            # With -m, as a default ACL overrides the umask.
            self._login.ask(
                f"umask 077; mkdir -p -m 700 {quote(made.secrets)} && "
                f"{{ {export_withheld(self._plan.site.withheld)}; cat; }} >{quote(made.secrets)}/env",
                lambda pipe: pipe.write(as_shell_exports(batch.variables)),
            )

    def _sbatch(self, batch: Batch, array: Array, previous: str | None) -> tuple[str, str]:
        """The array's id, and its cluster if sbatch names one."""
        command = script.sbatch(self._plan, self.launch, batch, array, previous)
        try:
            said = self._login.ask(f"{before_sbatch(self._plan.site.withheld)}{command} </dev/null")
            if any(reply := submitted_as(said)):
                return reply
        except ShellError as error:
            said = error.said
        first = Job(batch.jobs[array.offset])
        for task in self._queue([first]).tasks.get(first.name, []):  # only the reply was lost
            return array_of(task.id), ""
        raise WbsweepError(*explain(said))

    def _follow(self, batch: Batch, smoke_test: Job, followers: str) -> None:
        """Tell the smoke test's job what waits for it. If it has failed already, act in its place."""
        self._write({f"{LaunchPaths(self.launch).jobs}/{smoke_test.name}.followers": followers.encode()})
        if self.states([smoke_test])[smoke_test.name].failed:
            jobs = [Job(name) for name in batch.jobs]
            self.cancel(jobs)
            self.release(jobs)

    def _mark_ended(self, jobs: Sequence[Job], text: str) -> None:
        if jobs:
            names = join(job.name for job in jobs)
            mark = f'for job in {names}; do [ -e "$job.end" ] || echo {text} >"$job.end"; done'
            with contextlib.suppress(ShellError):  # a full disk must not keep jobs from being cancelled
                self._login.run(f"cd {quote(self.job_paths.jobs)} && {mark}")

    def _submissions(self, jobs: Sequence[Job]) -> dict[str, Submission]:
        paths = {
            batch: self.runs_dir / self._submission_file(batch)
            for batch in {batch_of(job.name) for job in jobs}
        }
        return {
            batch: msgspec.json.decode(path.read_bytes(), type=Submission)
            for batch, path in paths.items()
            if path.exists()
        }

    def _queue(self, jobs: Sequence[Job]) -> Queue:
        return Queue(self._login, self.launch, self.job_paths.jobs, self._submissions(jobs), jobs)
