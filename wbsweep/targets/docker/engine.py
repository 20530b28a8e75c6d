"""The connection to the engine, what kind of engine it is, and its errors in our words."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import docker
from docker.constants import DEFAULT_UNIX_SOCKET
from docker.context import ContextAPI
from docker.errors import APIError, DockerException
from requests import RequestException

from wbsweep.errors import Refusal, WbsweepError

_PATIENCE_S = 120  # for one reply; a loaded engine is slow to create a container


class Engine:
    def __init__(self) -> None:
        self.address = _address()
        place = urlsplit(self.address)
        if not place.scheme.endswith("unix") and (
            place.scheme == "ssh" or place.hostname not in ("localhost", "127.0.0.1", "::1")
        ):
            raise Refusal(
                f"The Docker engine on {place.hostname} cannot see the folders of this machine.",
                "Run wbsweep on that machine, or choose an engine here with DOCKER_HOST or `docker context`.",
            )
        try:
            self.api = docker.from_env(timeout=_PATIENCE_S).api
            self._info: dict[str, Any] = self.api.info()
            self.version: dict[str, Any] = self.api.version()
        except (DockerException, RequestException) as error:
            if "Permission denied" in str(error):
                raise Refusal(
                    f"You may not use the Docker engine at {self.address}.",
                    "Join the docker group (`sudo usermod -aG docker $USER`, then log in again), "
                    "or pass --target local.",
                ) from error
            raise Refusal(
                f"No Docker engine answers at {self.address}.",
                "Start Docker, point DOCKER_HOST at your engine, or pass --target local.",
            ) from error

    @property
    def name(self) -> str:
        """Tells apart the engines that may meet one launch folder. Podman has no lasting id."""
        return f"{self._info['Name']}:{self._info['DockerRootDir']}"

    @property
    def cpus(self) -> int:
        return int(self._info["NCPU"])

    @property
    def is_podman(self) -> bool:
        return any("Podman" in part["Name"] for part in self.version.get("Components", ()))

    @property
    def security(self) -> frozenset[str]:
        """Such as "rootless", "userns" and "selinux"."""
        options = self._info.get("SecurityOptions") or ()
        return frozenset(option.split(",")[0].removeprefix("name=") for option in options)


@contextmanager
def explained(doing: str, mend: str = "", kind: type[WbsweepError] = WbsweepError) -> Iterator[None]:
    try:
        yield
    except (DockerException, RequestException) as error:
        said = str(error.explanation if isinstance(error, APIError) else error)
        if any(sign in said for sign in ("device driver", "GPU vendor", "nvidia-container")):
            raise kind(
                f"Docker has no working GPU driver: {said}",
                "Install the NVIDIA Container Toolkit and restart Docker, or pass --num-gpus 0.",
            ) from error
        if "bind source path does not exist" in said:
            mend = "The engine must see this machine's folders under the same names: share them with it."
        raise kind(f"Docker could not {doing}: {said}", mend) from error


def _address() -> str:
    """As the `docker` command finds it."""
    with explained("read its current context", "Choose one with `docker context use`.", Refusal):
        address = os.environ.get("DOCKER_HOST") or ContextAPI.kwargs_from_context().get("base_url")
    return str(address or DEFAULT_UNIX_SOCKET).removeprefix("http+")
