"""The `custom` section of the defaults file."""

from dataclasses import dataclass
from typing import Annotated

from wbsweep.config.fields import doc


@dataclass(frozen=True)
class CustomSettings:
    submit: Annotated[str | None, doc("The command that submits one job, which runs {agent_cmd}.")] = None
    job_id: Annotated[str | None, doc("A regular expression that finds the id in its output.")] = None
    state: Annotated[str | None, doc("A command that lists the ids or names of unfinished jobs.")] = None
    cancel: Annotated[str | None, doc("The command that ends the job {job_id}.")] = None
    setup: Annotated[tuple[str, ...], doc("Further setup lines, for this target alone.")] = ()
