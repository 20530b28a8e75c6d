"""The NGC target. Its jobs share the launch folder in a workspace."""

import os
import shlex
import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path

from wbsweep.agent.layout import LaunchPaths
from wbsweep.errors import Refusal
from wbsweep.store.agent_zip import AgentZip
from wbsweep.store.files import write_atomically
from wbsweep.targets.base import Batch, Finding, Job, JobState, Needs, Placement, Target
from wbsweep.targets.custom.scheduler import in_shell
from wbsweep.targets.custom.submit_command import instance, start_script
from wbsweep.targets.ngc import account, request, rules
from wbsweep.targets.ngc.client import Client, run
from wbsweep.targets.ngc.jobs import Jobs
from wbsweep.targets.ngc.parcel import Parcel
from wbsweep.targets.ngc.start import start_text
from wbsweep.targets.ngc.workspace import Workspace
from wbsweep.targets.templates import check_template, placeholders

_SUBMITS_AT_ONCE = 4
_SETTLED_BY_WBSWEEP = ("WANDB_BASE_URL", "WANDB_ENTITY", "WANDB_PROJECT", "WANDB_MODE")


class NgcTarget(Target):
    @cached_property
    def client(self) -> Client:
        return Client(self.settings.ngc, self.repository)

    @cached_property
    def mirror(self) -> Workspace:
        return Workspace(self.client, self.settings.ngc, self.runs_dir, self.launch)

    def check(self, needs: Needs) -> Placement:
        settings = self.settings
        rules.check_needs(needs)
        self._check_settings()
        names, notes = account.travelling(settings, needs.variables, needs.secrets), []
        if left := set(needs.variables).difference(names, settings.env, _SETTLED_BY_WBSWEEP):
            notes.append(f"Jobs do not get this machine's {', '.join(sorted(left))}. `env` can set them.")
        if names:
            notes.append(f"Jobs get {', '.join(names)} from the NGC secret `{settings.ngc.secret_name}`.")
        try:
            if needs.jobs:
                self._check_account(names)
        except Refusal as refusal:
            if not needs.dry_run:
                raise
            notes.append(refusal.cause)
        return Placement(self._num_gpus, settings.python, settings.ngc.setup, notes=tuple(notes))

    def render(self, batch: Batch) -> list[str]:
        scope = self.client.scope
        if self.settings.ngc.submit:
            return [request.own_command(self, batch, job, scope) for job in batch.jobs]
        return [shlex.join(["ngc", *request.arguments(self, batch, job), *scope]) for job in batch.jobs]

    def submit(self, batch: Batch) -> Iterator[Sequence[Job]]:
        self._deliver(batch)
        jobs = self._jobs()

        def submit_one(name: str) -> Job:
            return jobs.submit(name, partial(self._send, batch, name))

        # The first goes alone, as whatever NGC holds against it would fail them all.
        yield [submit_one(batch.jobs[0])]
        with ThreadPoolExecutor(_SUBMITS_AT_ONCE) as pool:
            for start in range(1, len(batch.jobs), _SUBMITS_AT_ONCE):
                tries = [
                    pool.submit(submit_one, name) for name in batch.jobs[start : start + _SUBMITS_AT_ONCE]
                ]
                yield from ([each.result()] for each in tries if not each.exception())
                for each in tries:
                    each.result()

    def states(self, jobs: Sequence[Job]) -> dict[str, JobState]:
        return self._jobs().states(jobs)

    def cancel(self, jobs: Sequence[Job]) -> None:
        self._jobs().kill(jobs)

    def logs(self, job: Job) -> Path:
        """NGC's own log tells why a job did not get as far as writing one in the workspace."""
        path = super().logs(job)
        if not path.exists() and job.id and (text := self._jobs().log(job.id)):
            path = path.with_suffix(".ngc.log")
            write_atomically(path, text.encode())
        return path

    def diagnose(self) -> Iterator[Finding]:
        yield Finding("ngc", True, self.client.program)
        self._check_settings()
        yield Finding("account", True, self._check_account(self.settings.secrets))
        yield self._examine_secret()

    @property
    def _num_gpus(self) -> int:
        return 1 if self.settings.num_gpus is None else self.settings.num_gpus

    @property
    def _instance(self) -> str:
        return instance(self, self._num_gpus)

    def _jobs(self) -> Jobs:
        manifest = self.runs_dir / LaunchPaths(self.launch).manifest
        return Jobs(self.client, self.launch, max(time.time() - manifest.stat().st_mtime, 0))

    def _check_settings(self) -> None:
        ngc = self.settings.ngc
        check_template("ngc.instance", ngc.instance, ["num_gpus"])
        longest_name = request.job_name(self, "0" * 40, "abcd-00000")
        rules.check_settings(self.settings, self._num_gpus, self._instance, longest_name)
        if ngc.submit:
            request.check_own_command(self, ngc.submit)

    def _check_account(self, secret_keys: Collection[str]) -> str:
        """Side by side, as each call takes seconds."""
        ngc, image = self.settings.ngc, self.settings.image
        with ThreadPoolExecutor(2) as pool:
            others = [pool.submit(account.check_secret, self.client, ngc, secret_keys)]
            if image and self._uses("docker_image"):
                others.append(pool.submit(account.check_image, self.client, image))
            ace = account.check_workspace(self.client, ngc)
            if self._uses("ngc_instance"):
                account.check_instance(self.client, ngc, ace, self._instance)
            for each in others:
                each.result()
        return f"the workspace {ngc.workspace} is on {ace}"

    def _uses(self, placeholder: str) -> bool:
        own = self.settings.ngc.submit
        return not own or placeholder in placeholders(own)

    def _examine_secret(self) -> Finding:
        settings, ngc = self.settings, self.settings.ngc
        try:
            account.check_secret(self.client, ngc, ["WANDB_API_KEY"])
        except Refusal as refusal:
            is_needed = (
                "WANDB_API_KEY" in os.environ and settings.wandb_key != "none" and not settings.offline
            )
            detail = f"`{ngc.secret_name}` has no W&B key, so only launches with no W&B account can run"
            return Finding("NGC secret", not is_needed, detail, refusal.mend)
        return Finding("NGC secret", True, f"`{ngc.secret_name}` has a W&B key")

    def _deliver(self, batch: Batch) -> None:
        """One upload of all that the jobs need, but for the agent and the snapshot, which have gone."""
        runs_dir, paths = self.runs_dir, LaunchPaths(self.launch)
        own_paths = (paths.spec(batch.name), paths.script(batch.name), paths.patch)
        own = [Parcel.of(runs_dir, path) for path in own_paths if (runs_dir / path).exists()]
        shared_paths = (AgentZip().path, *[batch.code.archive] * bool(batch.code.archive_sha256))
        shared = [Parcel.of(runs_dir, path) for path in shared_paths]
        start = start_text(self.mirror.root, self.job_paths, batch, [*shared, *own], self.settings.ngc.result)
        self.mirror.deliver(
            {
                start_script(self, batch.name): os.fsencode(start),
                **{parcel.upload: runs_dir / parcel.path for parcel in own},
                **{parcel.receipt: b"\n" for parcel in shared},
            }
        )

    def _send(self, batch: Batch, job: str) -> str:
        if not self.settings.ngc.submit:
            return self.client.call(*request.arguments(self, batch, job))
        command = request.own_command(self, batch, job, self.client.scope)
        return run("ngc.submit", in_shell(command), self.repository)
