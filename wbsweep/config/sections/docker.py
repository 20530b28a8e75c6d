"""The `docker` section of the defaults file."""

from dataclasses import dataclass, field
from typing import Annotated

from msgspec import Meta

from wbsweep.config.fields import doc


@dataclass(frozen=True)
class DockerSettings:
    dockerfile: Annotated[str | None, doc("Build an image from this file when none is named.")] = None
    context: Annotated[str | None, doc("The folder that the build sees: the Dockerfile's own.")] = None
    build_args: Annotated[dict[str, str], doc("Values for the Dockerfile's ARG lines.")] = field(
        default_factory=dict
    )
    mounts: Annotated[tuple[str, ...], doc("Paths that containers see, as HOST[:CONTAINER][:ro].")] = ()
    network: Annotated[str | None, doc("The network to join, such as host or none.")] = None
    cpus: Annotated[Annotated[float, Meta(ge=0.01)] | None, doc("CPUs for each container.")] = None
    memory: Annotated[str | None, doc("Memory for each container, such as 32g.")] = None
    shm_size: Annotated[str | None, doc("Shared memory for each container: half of the machine's.")] = None
    user: Annotated[str | None, doc("The UID:GID that runs trials: your own.")] = None
    entrypoint: Annotated[tuple[str, ...], doc("A command to wrap the job in; the image's is not run.")] = ()
    setup: Annotated[tuple[str, ...], doc("Further setup lines, for this target alone.")] = ()
    submit: Annotated[str | None, doc("A submit command of your own, with placeholders.")] = None
