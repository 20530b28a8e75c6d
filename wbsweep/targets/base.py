"""What a target is: a way to start jobs, ask after them, end them, and reach the folder they share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

from wbsweep.agent.layout import LaunchPaths
from wbsweep.agent.ledger import Reason
from wbsweep.config.settings import Settings
from wbsweep.store.code import Code
from wbsweep.store.mirror import Mirror, SharedDisk


@dataclass(frozen=True)
class Needs:
    """What a launch asks of its target, known before anything is changed."""

    jobs: int
    controller: Literal["wandb", "local"]
    controller_process: bool = False  # bayes, early stopping or an endless search, under `local`
    secrets: tuple[str, ...] = ()  # names
    links: Mapping[str, str] = field(default_factory=dict)  # path in the repository -> path on this machine
    dry_run: bool = False  # then a service or GPU that is missing or busy is a note, not a refusal
    variables: tuple[str, ...] = ()  # the names of all that jobs get from this machine, secrets included
    python: str | None = None  # what the launch's first jobs on this machine were given


@dataclass(frozen=True)
class Placement:
    """A target's answer to `Needs`."""

    num_gpus: int  # for each job
    python: str | None = None  # the command for the agent and the trials; None looks on the job's PATH
    setup: tuple[str, ...] = ()  # shell lines, run after the user's own
    spec: Mapping[str, Any] = field(default_factory=dict)  # fields of `JobSpec`; `hidden_env` is added to
    notes: tuple[str, ...] = ()  # for the preview


@dataclass(frozen=True)
class Batch:
    """Jobs to submit together. Each runs `command(job)` with `variables` in its environment."""

    name: str
    jobs: tuple[str, ...]  # "NAME-0", "NAME-1" and so on
    script: str  # the job script's path, as jobs see it
    code: Code
    placement: Placement
    image: str | None = None
    links: Mapping[str, str] = field(default_factory=dict)
    # Taken from the launcher's environment. No value may stand in an argument, script or manifest.
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = ()  # the names in `variables` that are secret for certain
    # With --smoke-test, a batch of one job comes first. Its agent journals "passed", or gives up.
    smoke_test: bool = False
    after: "Job | None" = None  # that job, for the batch that waits for it; only if `Target.has_queue`

    def command(self, job: str) -> list[str]:
        return ["sh", self.script, job]


@dataclass(frozen=True)
class Job:
    name: str
    id: str | None = None  # the target's; None if the launcher died or lost the reply while submitting


@dataclass(frozen=True)
class JobState:
    # "ended" is a promise that nothing of the job runs or will run: its trials go to other agents.
    # "absent" is a job with no id that the target does not have. When in doubt, "unknown".
    phase: Literal["queued", "running", "ended", "absent", "unknown"]
    detail: str = ""  # in the target's words: why it waits, or how it ended
    failed: bool = False
    reason: Reason = "lost"  # for the trials that it held when it ended

    @property
    def over(self) -> bool:
        return self.phase in ("ended", "absent")


@dataclass(frozen=True)
class Finding:
    """One line of `doctor`."""

    subject: str
    ok: bool
    detail: str
    mend: str = ""


class Target(ABC):
    on_this_machine: ClassVar[bool] = False  # then `launch` follows to the end, and hosts the controller
    # It can keep jobs waiting with no launcher: those past `num_machines`, and those behind a smoke test.
    has_queue: ClassVar[bool] = False
    poll_s: ClassVar[float] = 10  # between two calls of `states`

    def __init__(self, settings: Settings, repository: Path, launch: str) -> None:
        """Cheap, and with no side effect."""
        self.settings = settings
        self.repository = repository
        self.launch = launch
        self.runs_dir = repository / Path(settings.runs_dir).expanduser()

    @cached_property
    def mirror(self) -> Mirror:
        return SharedDisk(self.runs_dir)

    @property
    def job_paths(self) -> LaunchPaths:
        """The launch folder, as jobs see it."""
        return LaunchPaths(f"{self.mirror.root}/{self.launch}")

    @abstractmethod
    def check(self, needs: Needs) -> Placement:
        """Refuse all that can be refused, changing nothing."""

    def provision(self) -> Iterator[str]:
        """Get ready for the first push: pull, build or convert the image. Yields lines of progress."""
        return iter(())

    def check_snapshot(self, code: Code) -> None:  # noqa: B027
        """Refuse an archive that cannot reach the jobs. Nothing is recorded yet."""

    def pinned_image(self) -> str | None:
        """A name for the image that holds although its tag moves. Before `provision`, as far as is known.

        It is recorded, and later batches on this target get it as their `settings.image`.
        """
        return self.settings.image

    @abstractmethod
    def render(self, batch: Batch) -> list[str]:
        """The text of each command, script or manifest that `submit` would send. Pure."""

    @abstractmethod
    def submit(self, batch: Batch) -> Iterator[Sequence[Job]]:
        """Start the jobs, yielding their ids as they come so that they are recorded at once."""

    @abstractmethod
    def states(self, jobs: Sequence[Job]) -> dict[str, JobState]:
        """The state of each job by its name, in one query. A job with no id is looked for by its label."""

    @abstractmethod
    def cancel(self, jobs: Sequence[Job]) -> None:
        """Send SIGTERM, and SIGKILL after the grace period. May return before the jobs have ended."""

    def kill(self, jobs: Sequence[Job]) -> None:  # noqa: B027
        """Called for jobs that outlast their grace period, for a target with no scheduler to send SIGKILL."""

    def logs(self, job: Job) -> Path:
        """A file on this machine with the job's output so far. It may not exist."""
        path = LaunchPaths(self.launch).job_log(job.name)
        self.mirror.pull([path])
        return self.runs_dir / path

    def release(self, jobs: Sequence[Job]) -> None:  # noqa: B027
        """Remove what these ended jobs left behind, such as containers and secrets. Safe to repeat."""

    @abstractmethod
    def diagnose(self) -> Iterator[Finding]:
        """Check for `doctor` that jobs could run."""
