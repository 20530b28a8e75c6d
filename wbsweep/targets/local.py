"""Jobs as processes on this machine, which outlive the terminal."""

import contextlib
import fcntl
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from wbsweep.agent.process_tree import ProcessTree, send
from wbsweep.agent.python_command import path_with
from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.targets import gpus
from wbsweep.targets.base import Batch, Finding, Job, JobState, Needs, Placement, Target


def make(settings: Settings, repository: Path, launch: str) -> Target:
    return LocalTarget(settings, repository, launch)


class LocalTarget(Target):
    """A job holds a lock on a file of its own. The kernel drops it when the job dies, however it dies."""

    on_this_machine = True
    poll_s = 0.02

    def check(self, needs: Needs) -> Placement:
        num_gpus, notes = gpus.available(self.settings, needs.jobs, needs.dry_run)
        controller = [sys.executable, "-m", "wbsweep.controllers.local", self.job_paths.root]
        spec = {"controller_command": controller} if needs.controller_process else {}
        # The shell that resumes a launch may have another environment active.
        python = self._find_python(self.settings.python or needs.python)
        return Placement(num_gpus, python, spec=spec, notes=notes)

    def pinned_image(self) -> None:
        return None

    def render(self, batch: Batch) -> list[str]:
        return [shlex.join(batch.command(job)) for job in batch.jobs]

    def submit(self, batch: Batch) -> Iterator[Sequence[Job]]:
        jobs = []
        try:
            for name in batch.jobs:
                jobs.append(self._start(batch, name))
        finally:
            yield jobs

    def states(self, jobs: Sequence[Job]) -> dict[str, JobState]:
        return {job.name: self._state(job) for job in jobs}

    def cancel(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            self._signal_group(job, signal.SIGTERM)

    def kill(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            self._signal_group(job, signal.SIGKILL)  # `states` then ends what is left

    def diagnose(self) -> Iterator[Finding]:
        try:
            yield Finding("Python", True, self._find_python(self.settings.python))
        except Refusal as refusal:
            yield Finding("Python", False, refusal.cause, refusal.mend)
        yield gpus.diagnose(self.settings)

    def _find_python(self, wanted: str | None) -> str:
        """The user's, which is rarely the one that wbsweep is installed in."""
        if wanted:
            path = os.path.expanduser(wanted)
            if found := shutil.which(self.repository / path if "/" in path else path):
                return os.path.abspath(found)
            raise Refusal(f"There is no Python at {wanted}.", "Mend the `python` setting.")
        active = (os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX"))
        in_environments = [
            f"{folder}/bin/python" for folder in (*active, self.repository / ".venv") if folder
        ]
        for candidate in (*in_environments, "python", "python3"):
            if found := shutil.which(candidate):
                return os.path.abspath(found)
        raise Refusal("No Python was found for the trials.", "Activate your environment, or set `python`.")

    def _start(self, batch: Batch, name: str) -> Job:
        path = path_with(batch.placement.python or "", os.environ)  # for `setup` too
        with (
            gpus.reserve(self.settings, batch.placement.num_gpus) as reserved,
            open(self._lock_file(name), "w") as lock,
            open(self.job_paths.job_log(name), "ab") as log,
        ):
            fcntl.flock(lock, fcntl.LOCK_EX)
            print(socket.gethostname(), end=" ", file=lock, flush=True)
            process = subprocess.Popen(
                batch.command(name),
                cwd=self.job_paths.root,
                env={
                    **os.environ,
                    **batch.variables,
                    "PATH": path,
                    "CUDA_VISIBLE_DEVICES": ",".join(reserved.devices),
                },
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=(lock.fileno(), *reserved.descriptors),
                start_new_session=True,
            )
            print(process.pid, file=lock)
        return Job(name, str(process.pid))

    def _state(self, job: Job) -> JobState:
        host, pid = self._holder(job)
        if not host:
            return JobState("absent")
        if host != socket.gethostname():
            return JobState("unknown", f"it was started on {host}")
        # What `setup` left in the background may hold the lock after the job itself has died.
        if self._is_held(job) and (not pid or _exists(pid)):
            return JobState("running")
        # Killing an agent together with its runners leaves the trials, and they must not run twice.
        if leftovers := ProcessTree().with_variable("WBSWEEP_JOB", f"{self.launch}/{job.name}"):
            send(leftovers, signal.SIGKILL)
            return JobState("running", "its last processes are ending")
        return JobState("ended")

    def _signal_group(self, job: Job, number: int) -> None:
        """The agent's group: also a `setup` line that still runs, but no trial."""
        host, pid = self._holder(job)
        if host == socket.gethostname() and pid and self._is_held(job):
            send([-pid], number)

    def _lock_file(self, job: str) -> str:
        return f"{self.job_paths.jobs}/{job}.lock"

    def _holder(self, job: Job) -> tuple[str, int]:
        try:
            host, _, pid = Path(self._lock_file(job.name)).read_text().partition(" ")
        except FileNotFoundError:
            return "", 0
        return host, int(pid or 0)

    def _is_held(self, job: Job) -> bool:
        with open(self._lock_file(job.name)) as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False


def _exists(pid: int) -> bool:
    with contextlib.suppress(ChildProcessError):
        os.waitpid(pid, os.WNOHANG)  # a job that this launcher started is its zombie until then
    try:
        os.getpgid(pid)
    except ProcessLookupError:
        return False
    return True
