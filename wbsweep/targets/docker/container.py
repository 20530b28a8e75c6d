"""One container, described once: as a request to the engine, and as the command that would do the same."""

import csv
import getpass
import io
import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from docker.errors import DockerException
from docker.types import DeviceRequest
from docker.types import Mount as MountRequest
from docker.utils import parse_bytes

from wbsweep.config.sections.docker import DockerSettings
from wbsweep.errors import Refusal
from wbsweep.targets.docker import images
from wbsweep.targets.docker.engine import Engine
from wbsweep.targets.docker.mounts import Mount

_LEAST_MEMORY = 6 * 2**20  # the engine's own bound


@dataclass(frozen=True)
class User:
    uid: int
    gid: int
    groups: tuple[int, ...] = ()

    @classmethod
    def of(cls, settings: DockerSettings, security: frozenset[str]) -> "User":
        if settings.user is None:
            # Under a rootless engine, the container's root is the caller.
            rootless = "rootless" in security
            return cls(0, 0) if rootless else cls(os.getuid(), os.getgid(), tuple(os.getgroups()))
        uid, _, gid = ("0" if settings.user == "root" else settings.user).partition(":")
        if not uid.isdecimal() or not (gid or uid).isdecimal():
            raise Refusal(f"docker.user: cannot read {settings.user!r}.", 'Write root, or "1000:1000".')
        return cls(int(uid), int(gid or uid))

    @property
    def name(self) -> str:
        if self.uid == os.getuid():
            with suppress(KeyError, OSError):
                return getpass.getuser()
        return "wbsweep" if self.uid else "root"


@dataclass(frozen=True)
class Container:
    name: str
    image: str
    command: tuple[str, ...]
    settings: DockerSettings
    security: frozenset[str]  # the engine's
    labels: Mapping[str, str]
    env: Mapping[str, str] = field(default_factory=dict)  # `docker inspect` shows these
    mounts: tuple[Mount, ...] = ()
    gpus: tuple[str, ...] = ()
    stop_timeout: int = 10

    @property
    def user(self) -> User:
        return User.of(self.settings, self.security)

    @property
    def shm_size(self) -> int:
        """By default what Linux gives /dev/shm. Docker's own 64 MB makes data loaders die of bus errors."""
        half_of_memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
        return size("shm_size", self.settings.shm_size) or half_of_memory

    def create(self, engine: Engine) -> str:
        settings, user = self.settings, self.user
        memory = size("memory", settings.memory)
        requests = [DeviceRequest(device_ids=list(self.gpus), capabilities=[["gpu"]])]
        host: dict[str, Any] = {
            "init": True,
            "auto_remove": True,
            "group_add": list(user.groups),
            "mounts": [MountRequest(m.target, m.source, "bind", m.read_only) for m in self.mounts],
            "device_requests": requests if self.gpus else None,
            "network_mode": settings.network,
            "nano_cpus": settings.cpus and round(settings.cpus * 1e9),
            "mem_limit": memory,
            "memswap_limit": memory,
            "shm_size": self.shm_size,
            # Relabelling would change the user's data folders, and remapping would make outputs another's.
            "security_opt": ["label=disable"] if "selinux" in self.security else None,
            "userns_mode": "host" if "userns" in self.security else None,
        }
        created = engine.api.create_container(
            (images.find(engine, self.image) or {}).get("Id", self.image),
            name=self.name,
            entrypoint=[*settings.entrypoint, *self.command],
            user=f"{user.uid}:{user.gid}",
            environment=dict(self.env),
            labels=dict(self.labels),
            stop_signal="SIGTERM",
            stop_timeout=self.stop_timeout,
            host_config=engine.api.create_host_config(**host),
        )
        return str(created["Id"])

    def as_command(self) -> str:
        settings, user = self.settings, self.user
        program, *arguments = *settings.entrypoint, *self.command
        options = [
            ("--name", self.name),
            ("--user", f"{user.uid}:{user.gid}"),
            *(("--group-add", group) for group in user.groups),
            *(("--label", f"{name}={value}") for name, value in self.labels.items()),
            *(("--env", f"{name}={value}") for name, value in self.env.items()),
            *(("--mount", _mount_option(mount)) for mount in self.mounts),
            ("--gpus", _fields(f"device={','.join(self.gpus)}") if self.gpus else None),
            ("--network", settings.network),
            ("--cpus", settings.cpus),
            ("--memory", settings.memory),
            ("--memory-swap", settings.memory),
            ("--shm-size", f"{self.shm_size // 2**20}m"),
            ("--stop-timeout", self.stop_timeout),
            ("--entrypoint", program),
        ]
        lines = [shlex.join([option, str(value)]) for option, value in options if value is not None]
        return " \\\n  ".join(
            ["docker run --detach --rm --init", *lines, shlex.join([self.image, *arguments])]
        )


def size(key: str, text: str | None) -> int | None:
    """Bytes, from 32g, 32GB or 32GiB."""
    if text is None:
        return None
    try:
        count = int(parse_bytes(text.lower().replace(" ", "").replace("i", "")))
    except (DockerException, OverflowError, ValueError):
        count = 0
    if count < _LEAST_MEMORY:
        raise Refusal(f"docker.{key}: {text!r} is not a size of 6m or more.", "Write it as 512m or 32g.")
    return count


def _mount_option(mount: Mount) -> str:
    fields = ["type=bind", f"source={mount.source}", f"target={mount.target}"]
    return _fields(*fields, *["readonly"] * mount.read_only)


def _fields(*fields: str) -> str:
    """The `docker` command reads such an option as one line of CSV."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(fields)
    return line.getvalue()
