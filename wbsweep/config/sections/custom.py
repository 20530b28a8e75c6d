"""The `custom` section of the defaults file."""

from dataclasses import dataclass
from typing import Annotated

from wbsweep.config.fields import doc


@dataclass(frozen=True)
class CustomSettings:
    submit: Annotated[str | None, doc("A submit command of your own, with placeholders.")] = None
