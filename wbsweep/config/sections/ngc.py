"""The `ngc` section of the defaults file."""

from dataclasses import dataclass
from typing import Annotated, Literal

from wbsweep.config.fields import Duration, doc


@dataclass(frozen=True)
class NgcSettings:
    program: Annotated[str | None, doc("The ngc program: the one on PATH, or ~/ngc.")] = None
    org: Annotated[str | None, doc("The organisation: that of ngc's configuration.")] = None
    team: Annotated[str | None, doc("The team: that of ngc's configuration, unless org is set.")] = None
    ace: Annotated[str | None, doc("The ACE: that of ngc's configuration.")] = None
    workspace: Annotated[str | None, doc("The workspace that holds the launch folder.")] = None
    mount: Annotated[str, doc("Where jobs see the workspace.")] = "/mnt/workspace"
    instance: Annotated[str, doc("The instance, as a template of {num_gpus}.")] = "dgx1v.32g.{num_gpus}.norm"
    job_name: Annotated[str, doc("The job name, as a template.")] = "{launch}.{job}"
    datasets: Annotated[tuple[str, ...], doc("Datasets to mount, as ID:/PATH.")] = ()
    ports: Annotated[tuple[str, ...], doc("Ports to publish, as [NAME:]PORT[/PROTOCOL].")] = ()
    result: Annotated[str, doc("Where jobs see their result folder.")] = "/result"
    total_runtime: Annotated[Duration | None, doc("How long a job may run.")] = None
    priority: Annotated[Literal["HIGH", "NORMAL", "LOW"] | None, doc("The jobs' priority.")] = None
    preempt: Annotated[Literal["RUNONCE", "RESUMABLE", "RESTARTABLE"] | None, doc("Preemption class.")] = None
    secret_name: Annotated[str, doc("The NGC secret that holds the W&B key and other variables.")] = "wbsweep"
    upload_timeout: Annotated[Duration, doc("How long an upload or download may take.")] = Duration(600)
    setup: Annotated[tuple[str, ...], doc("Further setup lines, for this target alone.")] = ()
    submit: Annotated[str | None, doc("An `ngc batch run` command of your own, with placeholders.")] = None
