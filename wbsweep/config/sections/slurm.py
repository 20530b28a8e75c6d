"""The `slurm` section of the defaults file."""

from dataclasses import dataclass
from typing import Annotated

from wbsweep.config.fields import doc


@dataclass(frozen=True)
class SlurmSettings:
    host: Annotated[str | None, doc("Submit over ssh to this login node.")] = None
