"""What can be refused before a job starts."""

import os
from dataclasses import replace
from pathlib import Path

from wbsweep.config.sections.docker import DockerSettings
from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.targets.docker import mounts, starting
from wbsweep.targets.docker.container import Container, User, size
from wbsweep.targets.docker.engine import Engine, explained

_LIST_PROGRAMS = 'for name in "$@"; do command -v "$name" >/dev/null && echo "has:$name"; done'


def check_settings(settings: Settings, repository: Path) -> None:
    size("memory", settings.docker.memory)
    size("shm_size", settings.docker.shm_size)
    User.of(settings.docker, frozenset())
    for text in settings.docker.mounts:
        if not os.path.exists(source := mounts.parse(text, repository).source):
            raise Refusal(f"docker.mounts: {source} does not exist.", "Create it, or mend the path.")


def check_engine(engine: Engine, settings: DockerSettings, num_gpus: int) -> None:
    if settings.cpus and settings.cpus > engine.cpus:
        raise Refusal(f"docker.cpus is {settings.cpus:g}, but the engine has {engine.cpus}.", "Lower it.")
    if num_gpus and engine.is_podman:
        raise Refusal(
            "Podman ignores requests for GPUs that come through Docker's API.",
            "Set docker.submit to a `podman run` command of your own, or pass --num-gpus 0.",
        )


def try_image(engine: Engine, settings: Settings, probe: Container) -> None:
    """Start a container for an instant, to see that a job could."""
    pythons = ["python3", "python"]
    # Any of these may bring a Python that the image lacks.
    brings_python = settings.python or settings.setup or settings.docker.setup or settings.docker.mounts
    command = ("sh", "-c", _LIST_PROGRAMS, "sh", "sh", "flock", *pythons)
    probe = replace(probe, command=command, settings=replace(settings.docker, entrypoint=()))
    with explained(f"start a container of {probe.image}", kind=Refusal):
        said = starting.output_of(engine, probe)
    has = {line.removeprefix("has:") for line in said.splitlines()}
    if "sh" not in has:
        raise Refusal(
            f"The image {probe.image} cannot run `sh`: {said}",
            "Choose an image that has a shell and is built for this machine's processor.",
        )
    if has.isdisjoint(pythons) and not brings_python and not settings.docker.entrypoint:
        raise Refusal(
            f"The image {probe.image} has no Python on its PATH.",
            "Choose an image with Python 3.8 or later, or say where it is with the python setting. "
            "If it lies in /root, set docker.user to root.",
        )
    if probe.gpus and "flock" not in has:
        raise Refusal(
            f"The image {probe.image} has no `flock`, which keeps other launches off its GPUs.",
            "Install util-linux in the image.",
        )
