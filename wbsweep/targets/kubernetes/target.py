"""The Kubernetes target. Each batch is one Indexed Job, and each job one of its indexes."""

import base64
import contextlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from shlex import quote

from wbsweep.agent.layout import LaunchPaths
from wbsweep.agent.masking import Masker
from wbsweep.config.sections.kubernetes import NO_VOLUME
from wbsweep.errors import Refusal, WbsweepError
from wbsweep.store.code import Code
from wbsweep.store.files import make_ignored_folder, write_atomically
from wbsweep.store.mirror import Mirror
from wbsweep.targets.base import Batch, Finding, Job, JobState, Needs, Placement, Target
from wbsweep.targets.kubernetes import checks, manifests
from wbsweep.targets.kubernetes.image import ImagePin
from wbsweep.targets.kubernetes.kubectl import Kubectl, KubectlError, Object
from wbsweep.targets.kubernetes.parcel import PARCEL, NoVolume, check_fits, parcel
from wbsweep.targets.kubernetes.pod_spec import CONTAINER, VOLUME_PATH
from wbsweep.targets.kubernetes.states import Observed, cancelled_mark, locate
from wbsweep.targets.kubernetes.volume import VolumeShell
from wbsweep.targets.shell import ShellError
from wbsweep.targets.shell_mirror import ShellMirror


class KubernetesTarget(Target):
    poll_s = 2

    @cached_property
    def kubectl(self) -> Kubectl:
        return Kubectl(self.settings.kubernetes, self.runs_dir / self.launch / "kubernetes.json")

    @cached_property
    def mirror(self) -> Mirror:
        root = os.path.normpath(f"{VOLUME_PATH}/{self.settings.kubernetes.folder}")
        if self.settings.kubernetes.volume == NO_VOLUME:
            return NoVolume(self.runs_dir, root)
        return ShellMirror(self._shell, self.runs_dir, root)

    def check(self, needs: Needs) -> Placement:
        settings, notes = self.settings, []
        checks.check_settings(settings)
        checks.check_needs(settings, needs)
        try:
            if needs.jobs:
                notes.append(f"Jobs go to {checks.check_server(self.kubectl)}.")
                checks.check_claims(self.kubectl, settings)
                checks.check_accepted(self.kubectl, self._specimen)
        except WbsweepError as error:
            if not needs.dry_run:
                raise Refusal(error.cause, error.mend) from None
            notes.append(error.cause)
        if settings.num_gpus is None:
            notes.append("Pods get no GPU; --num-gpus asks for some.")
        if not self.mirror.is_shared:
            notes.append("There is no volume, so only what trials log to W&B is kept.")
        return Placement(
            settings.num_gpus or 0, settings.python, settings.kubernetes.setup, notes=tuple(notes)
        )

    def provision(self) -> Iterator[str]:
        pin, digest = self._pin, None
        try:
            if not pin.is_settled:
                yield f"Pulling {pin.image} in a helper pod."
                digest = pin.look_up(self.kubectl)
                yield f"Pods run {digest}." if digest else "No digest was found, so pods follow the tag."
            if self.mirror.is_shared:
                yield f"Reaching {self._shell.where} through a pod."
                self._try_volume()
        except WbsweepError as error:
            raise Refusal(error.cause, error.mend) from None
        make_ignored_folder(self.runs_dir)
        self.kubectl.keep_place()
        if not pin.is_settled:
            pin.keep(digest)

    def check_snapshot(self, code: Code) -> None:
        if not self.mirror.is_shared:
            check_fits(self.runs_dir, code)

    def render(self, batch: Batch) -> list[str]:
        job = manifests.job(self, batch, self._pin.image)
        objects = [
            job,
            manifests.secret(job, dict.fromkeys(batch.variables, ""), batch.secrets),
            manifests.config_map(job, {} if self.mirror.is_shared else {PARCEL: b""}),
        ]
        if namespace := self.settings.kubernetes.namespace:
            for each in objects:
                each["metadata"]["namespace"] = namespace
        return [manifests.as_text(objects)]

    def submit(self, batch: Batch) -> Iterator[Sequence[Job]]:
        files = {} if self.mirror.is_shared else {PARCEL: parcel(self.runs_dir, self.launch, batch)}
        # The Job comes first, so that there is never a Secret without an owner to take it along.
        # No pod starts before the ConfigMap is there.
        job = self.kubectl.create_job(manifests.job(self, batch, self._pin.image))
        name = job["metadata"]["name"]
        try:
            self.kubectl.create([manifests.secret(job, batch.variables, batch.secrets)])
            self.kubectl.create([manifests.config_map(job, files)])
        except BaseException:
            with contextlib.suppress(KubectlError):
                self.kubectl.delete("job", [name])
            raise
        yield [Job(each, f"{name}-{index}") for index, each in enumerate(batch.jobs)]

    def states(self, jobs: Sequence[Job]) -> dict[str, JobState]:
        observed = Observed(self.kubectl, self.launch)
        return {job.name: observed.state(job) for job in jobs}

    def cancel(self, jobs: Sequence[Job]) -> None:
        observed = Observed(self.kubectl, self.launch)
        self._keep_pod_logs(observed, jobs)
        for name, indexes in self._by_owner(observed, jobs).items():
            if observed.are_all_over_but(name, indexes):
                self.kubectl.delete("job", [name])
                continue
            # Kubernetes cannot end one index, so the pods that it makes for these are told to leave at once.
            marks = dict.fromkeys(map(cancelled_mark, indexes), "yes")
            self.kubectl.call("patch", "configmap", name, "--type=merge", "-p", json.dumps({"data": marks}))
            now = Observed(self.kubectl, self.launch)
            self.kubectl.delete("pod", [pod.name for index in indexes for pod in now.live_pods(name, index)])
            self.kubectl.call("annotate", "job", name, "--overwrite", *(f"{mark}=yes" for mark in marks))

    def logs(self, job: Job) -> Path:
        if not self.mirror.is_shared:
            self._keep_pod_logs(Observed(self.kubectl, self.launch), [job])
        return super().logs(job)

    def release(self, jobs: Sequence[Job]) -> None:
        with contextlib.suppress(KubectlError):  # a finished Job is removed by the cluster too, in time
            observed = Observed(self.kubectl, self.launch)
            self._keep_pod_logs(observed, jobs)
            owners = self._by_owner(observed, jobs)
            self.kubectl.delete(
                "job", [name for name in owners if observed.are_all_over_but(name, owners[name])]
            )

    def diagnose(self) -> Iterator[Finding]:
        settings, kubectl = self.settings, self.kubectl
        yield Finding("cluster", True, checks.check_server(kubectl))
        checks.check_settings(settings)
        steps: dict[str, Callable[[], str]] = {
            "rights": lambda: checks.check_rights(kubectl, settings),
            "volumes": lambda: checks.check_claims(kubectl, settings),
            "manifests": lambda: checks.check_accepted(kubectl, self._specimen),
            "GPUs": lambda: checks.check_gpus(kubectl, settings),
        }
        for subject, step in steps.items():
            try:
                yield Finding(subject, True, step())
            except WbsweepError as error:
                yield Finding(subject, False, error.cause, error.mend)

    @property
    def _pin(self) -> ImagePin:
        return ImagePin(self.settings, self.runs_dir / self.launch / "images.json")

    @cached_property
    def _shell(self) -> VolumeShell:
        return VolumeShell(self.settings, self.kubectl)

    @property
    def _specimen(self) -> Object:
        """A Job to try on the API server."""
        batch = Batch("test", ("test-0",), "test.sh", Code(""), Placement(0))
        return manifests.job(self, batch, self._pin.image)

    def _try_volume(self) -> None:
        root, complain = quote(self.mirror.root), 'echo "uid $(id -u) cannot write"'
        try:
            self._shell.run(f"mkdir -p {root} && [ -w {root} ] || ! {complain} {root} >&2")
        except ShellError as error:
            mend = "Set `kubernetes.folder`, or a `securityContext` in `kubernetes.pod_patch`."
            raise Refusal(error.cause, mend if error.started else "") from None

    def _by_owner(self, observed: Observed, jobs: Sequence[Job]) -> dict[str, set[int]]:
        """The indexes of these jobs, for each Job that still exists."""
        indexes = defaultdict(set)
        for name, index in (locate(self.launch, job.name) for job in jobs):
            if name in observed.owners:
                indexes[name].add(index)
        return indexes

    def _keep_pod_logs(self, observed: Observed, jobs: Sequence[Job]) -> None:
        """Without a volume, a job's output would go with its pod."""
        if self.mirror.is_shared:
            return
        maskers = {name: self._masker(name) for name in self._by_owner(observed, jobs)}
        for job in jobs:
            name, index = locate(self.launch, job.name)
            if (masker := maskers.get(name)) and (pods := observed.pods_started(name, index)):
                with contextlib.suppress(KubectlError):  # the pod or its node has just gone
                    text = self.kubectl.call("logs", pods[-1].name, f"--container={CONTAINER}")
                    path = self.runs_dir / LaunchPaths(self.launch).job_log(job.name)
                    write_atomically(path, masker.text(text).encode())

    def _masker(self, name: str) -> Masker | None:
        for secret in self.kubectl.get("secrets", f"--field-selector=metadata.name={name}"):
            names = secret["metadata"]["annotations"][manifests.SECRET_NAMES].split()
            return Masker(os.fsdecode(base64.b64decode(secret["data"][each])) for each in names)
        return None
