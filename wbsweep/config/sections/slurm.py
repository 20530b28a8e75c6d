"""The `slurm` section of the defaults file."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta

from wbsweep.config.fields import Duration, Positive, doc

Signal = Literal["SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1", "SIGUSR2"]
Runtime = Literal["auto", "apptainer", "pyxis", "none"]


@dataclass(frozen=True)
class SlurmSettings:
    partition: Annotated[str | None, doc("The partition, or several with commas between.")] = None
    account: Annotated[str | None, doc("The account to charge.")] = None
    qos: Annotated[str | None, doc("The quality of service.")] = None
    time: Annotated[str | None, doc("Each job's time limit, as sbatch takes it or such as 2h30m.")] = None
    constraint: Annotated[str | None, doc("Features that a node must have.")] = None
    gpu_type: Annotated[str | None, doc("The type of GPU, such as a100.")] = None
    cpus: Annotated[Positive | None, doc("CPUs for each job.")] = None
    cpus_per_gpu: Annotated[Positive | None, doc("CPUs for each GPU.")] = None
    memory: Annotated[str | None, doc("Memory for each job, such as 64G.")] = None
    memory_per_gpu: Annotated[str | None, doc("Memory for each GPU.")] = None
    comment: Annotated[str | None, doc("The jobs' comment.")] = None
    exclude: Annotated[tuple[str, ...], doc("Nodes to avoid.")] = ()
    sbatch_args: Annotated[tuple[str, ...], doc("Further sbatch options, such as --nice=100.")] = ()

    modules: Annotated[tuple[str, ...], doc("Modules to load before the agent starts.")] = ()
    conda: Annotated[str | None, doc("A conda environment to activate, by name or path.")] = None
    venv: Annotated[str | None, doc("A virtual environment to activate.")] = None
    setup: Annotated[tuple[str, ...], doc("Further setup lines, for this target alone.")] = ()
    container: Annotated[Runtime, doc("What runs the image, if one is named.")] = "auto"
    mounts: Annotated[tuple[str, ...], doc("Paths that containers see, as HOST[:CONTAINER][:ro].")] = ()
    container_args: Annotated[tuple[str, ...], doc("Further options of apptainer exec, or of srun.")] = ()

    warning: Annotated[
        Duration | None,
        doc("How long before the time limit trials are told to save: 5m, or a quarter of it."),
    ] = None
    signal: Annotated[Signal, doc("The signal that tells them.")] = "SIGTERM"
    requeue: Annotated[bool, doc("False goes on in a new, dependent job after the time limit.")] = True
    max_queued_jobs: Annotated[
        Annotated[int, Meta(ge=2)] | None, doc("The most jobs that you may have in Slurm, over all launches.")
    ] = None

    host: Annotated[str | None, doc("Submit over ssh to this login node.")] = None
    runs_dir: Annotated[str, doc("The folder on that host that holds launch folders.")] = "~/.wbsweep"
    links: Annotated[
        dict[str, str], doc("Paths such as data/ that trials get, each with its place on the cluster.")
    ] = field(default_factory=dict)
    controller_python: Annotated[
        str | None, doc("A Python on the cluster that has wbsweep, for the local controller's process.")
    ] = None
