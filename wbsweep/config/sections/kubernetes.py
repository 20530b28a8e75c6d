"""The `kubernetes` section of the defaults file."""

from dataclasses import dataclass
from typing import Annotated

from wbsweep.config.fields import doc


@dataclass(frozen=True)
class KubernetesSettings:
    namespace: Annotated[str | None, doc("The namespace; by default that of the context.")] = None
