"""The `ngc` section of the defaults file."""

from dataclasses import dataclass
from typing import Annotated

from wbsweep.config.fields import Duration, doc


@dataclass(frozen=True)
class NgcSettings:
    setup: Annotated[tuple[str, ...], doc("Further setup lines, for this target alone.")] = ()
    submit: Annotated[str | None, doc("A submit command of your own, with placeholders.")] = None
    workspace: Annotated[str | None, doc("The workspace that holds the launch folder.")] = None
    instance: Annotated[str, doc("The instance, as a template of {num_gpus}.")] = "dgx1v.32g.{num_gpus}.norm"
    job_name: Annotated[str | None, doc("The job name, as a template.")] = None
    upload_timeout: Annotated[Duration, doc("How long an upload may take.")] = Duration(600)
