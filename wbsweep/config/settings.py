"""Where and how to run. These dataclasses define the defaults file's keys, the flags and the schema."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta

from wbsweep.config.fields import Count, Duration, Positive, RunCap, Share, doc
from wbsweep.config.sections.custom import CustomSettings
from wbsweep.config.sections.docker import DockerSettings
from wbsweep.config.sections.git import GitSettings
from wbsweep.config.sections.kubernetes import KubernetesSettings
from wbsweep.config.sections.ngc import NgcSettings
from wbsweep.config.sections.slurm import SlurmSettings

TargetName = Literal["local", "docker", "slurm", "ngc", "kubernetes", "custom"]


@dataclass(frozen=True)
class Services:
    """Side commands that live as long as the job."""

    jupyter: Annotated[bool, doc("Serve Jupyter, always with a token.")] = False
    jupyter_port: Annotated[Positive, doc("Jupyter's port.")] = 8888
    webhost: Annotated[bool, doc("Serve the trials' folders as static files.")] = False
    webhost_port: Annotated[Positive, doc("The file server's port.")] = 8000
    address: Annotated[str, doc("Where both listen; 0.0.0.0 opens them to the network.")] = "127.0.0.1"
    commands: Annotated[dict[str, str], doc("Further shell commands, by name.")] = field(default_factory=dict)


@dataclass(frozen=True)
class Settings:
    # Where
    target: Annotated[TargetName | None, doc("Where jobs run: docker if an image is named, else local.")] = (
        None
    )
    image: Annotated[str | None, doc("The container image.")] = None
    python: Annotated[str | None, doc("The Python that runs trials.")] = None
    num_machines: Annotated[Positive, doc("Jobs at once.")] = 1
    num_gpus: Annotated[Count | None, doc("GPUs for each job.")] = None
    gpus_per_trial: Annotated[float, Meta(gt=0), doc("GPUs for each trial; 0.25 packs four on one.")] = 1.0
    parallel: Annotated[Positive | None, doc("Trials at once in each job: as many as its GPUs allow.")] = None
    max_load: Annotated[Share, doc("A GPU with a higher load is busy.")] = 0.1
    max_memory: Annotated[Share, doc("A GPU with a larger share of its memory in use is busy.")] = 0.1

    # What
    program: Annotated[str | None, doc("The script to run, in place of the sweep file's.")] = None
    workdir: Annotated[str, doc("The folder within the repository that trials start in.")] = "."
    only_committed: Annotated[bool, doc("False ships uncommitted changes to tracked files too.")] = True
    link: Annotated[tuple[str, ...], doc("Ignored paths, such as data/, that each trial gets.")] = ()
    env: Annotated[dict[str, str], doc("Variables for trials.")] = field(default_factory=dict)
    secrets: Annotated[tuple[str, ...], doc("Names of variables to pass on and never keep or show.")] = ()
    setup: Annotated[tuple[str, ...], doc("Shell lines run once in each job, before the agent.")] = ()
    preload: Annotated[tuple[str, ...], doc("Modules to import once, before trials are forked.")] = ()
    job_template: Annotated[str | None, doc("A job script of your own, with placeholders.")] = None
    source_dir: Annotated[str | None, doc("Where a job keeps the copy of the code that setup runs in.")] = (
        None
    )

    # Search
    controller: Annotated[Literal["auto", "wandb", "local"], doc("Who picks the next trial.")] = "auto"
    count: Annotated[RunCap | None, doc("At most this many trials in all.")] = None
    trials_per_job: Annotated[Positive | None, doc("At most this many trials in each job.")] = None
    time_budget: Annotated[Duration | None, doc("No trial starts after this long.")] = None
    seed: Annotated[Count | None, doc("The local controller's seed; drawn and recorded if unset.")] = None
    seeds: Annotated[Positive | None, doc("Repeat every point with this many seeds.")] = None
    seed_offset: Annotated[Count, doc("The first of those seeds.")] = 0
    seed_parameter: Annotated[str, doc("The parameter that takes them.")] = "seed"
    reduce: Annotated[Literal["last", "best"], doc("Which logged value is a trial's metric.")] = "last"

    # Failures
    retries: Annotated[Count, doc("Further attempts for a trial that failed.")] = 0
    max_restarts: Annotated[Count, doc("Further attempts for a trial that was preempted or lost.")] = 50
    max_failures: Annotated[Count, doc("Trials failing in a row that stop an agent; 0 for never.")] = 3
    trial_timeout: Annotated[Duration | None, doc("An attempt that takes longer fails.")] = None
    grace: Annotated[Duration, doc("Time between SIGTERM and SIGKILL.")] = Duration(30)
    smoke_test: Annotated[bool, doc("Submit the other jobs only after one real trial has passed.")] = False
    smoke_test_time: Annotated[Duration, doc("A trial that runs this long has passed.")] = Duration(120)

    # W&B
    wandb_key: Annotated[str, doc("default for your W&B login, none for no account, or a key.")] = field(
        default="default", repr=False
    )
    entity: Annotated[str | None, doc("The W&B entity, in place of the sweep file's.")] = None
    project: Annotated[str | None, doc("The W&B project, in place of the sweep file's.")] = None
    offline: Annotated[bool, doc("Use the local controller and log offline; sync later.")] = False
    agent: Annotated[Literal["wbsweep", "stock"], doc("stock runs W&B's own agent.")] = "wbsweep"
    run_name: Annotated[str | None, doc("A template for run names, such as lr={lr}.")] = None

    # Records
    history_dir: Annotated[str, doc("The history folder.")] = "sweep_history"
    runs_dir: Annotated[str, doc("The folder that holds launch folders.")] = ".wbsweep"
    countdown: Annotated[Duration, doc("How long the preview waits.")] = Duration(30)

    git: GitSettings = field(default_factory=GitSettings)
    services: Services = field(default_factory=Services)
    docker: DockerSettings = field(default_factory=DockerSettings)
    slurm: SlurmSettings = field(default_factory=SlurmSettings)
    ngc: NgcSettings = field(default_factory=NgcSettings)
    kubernetes: KubernetesSettings = field(default_factory=KubernetesSettings)
    custom: CustomSettings = field(default_factory=CustomSettings)
