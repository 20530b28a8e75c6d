"""The user's own kubectl, held to the cluster and namespace that a launch was made in."""

import json
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from wbsweep.config.sections.kubernetes import KubernetesSettings
from wbsweep.errors import Refusal, WbsweepError
from wbsweep.store.files import write_atomically

Object = dict[str, Any]
T = TypeVar("T")
_PAUSES_S = (1, 3)  # before a query is tried again


class KubectlError(WbsweepError):
    """Its cause is in kubectl's words."""


@dataclass(frozen=True)
class Place:
    context: str
    server: str
    namespace: str
    volume: str | None


@dataclass(frozen=True)
class _List:
    items: list[Object]


class Kubectl:
    def __init__(self, settings: KubernetesSettings, place_file: Path) -> None:
        self._settings, self._place_file = settings, place_file

    @cached_property
    def place(self) -> Place:
        """In another cluster a launch's jobs would seem to have ended, and its trials would run twice."""
        settings = self._settings
        if not self._place_file.exists():
            return _look_up(settings.context, settings.namespace, settings.volume)
        kept = Place(**json.loads(self._place_file.read_text()))
        found = _look_up(
            settings.context or kept.context, settings.namespace or kept.namespace, settings.volume
        )
        for name, value in asdict(kept).items():
            if value != getattr(found, name):
                raise Refusal(
                    f"This launch's {name} is {value}, not {getattr(found, name)}.",
                    "Use the kubeconfig and settings that it was made with. "
                    f"If only a name or an address has changed, mend {self._place_file}.",
                )
        return kept

    def keep_place(self) -> None:
        write_atomically(self._place_file, json.dumps(asdict(self.place), indent=1).encode())

    def command(self, *arguments: str) -> list[str]:
        return [
            "kubectl",
            f"--context={self.place.context}",
            f"--namespace={self.place.namespace}",
            *arguments,
        ]

    def call(self, *arguments: str, text: str = "") -> str:
        return _run(self.command("--request-timeout=60s", *arguments), text)

    def get(self, *arguments: str) -> list[Object]:
        """A list. A network's hiccup must not end a command that follows a launch.

        Never with --ignore-not-found, under which a gateway's 404 reads as a list with no Job in it.
        """
        for pause in _PAUSES_S:
            try:
                return self._list(arguments)
            except KubectlError as error:
                if "(Forbidden)" in error.cause:
                    raise
                time.sleep(pause)
        return self._list(arguments)

    def _list(self, arguments: Sequence[str]) -> list[Object]:
        return read(self.call("get", *arguments, "--output=json"), _List).items

    def create(self, objects: Sequence[Object], *options: str) -> None:
        """Not `apply`, which would copy a Secret's values into an annotation."""
        self.call("create", "--filename=-", *options, text="\n".join(map(json.dumps, objects)))

    def create_job(self, job: Object) -> Object:
        return read(self.call("create", "--filename=-", "--output=json", text=json.dumps(job)), Object)

    def delete(self, kind: str, names: Sequence[str]) -> None:
        """Returns at once. In the foreground, a Job is listed for as long as one of its pods is."""
        if names:
            cascade = "foreground" if kind == "job" else "background"
            self.call("delete", kind, *names, "--ignore-not-found", "--wait=false", f"--cascade={cascade}")


def _look_up(context: str | None, namespace: str | None, volume: str | None) -> Place:
    if not shutil.which("kubectl"):
        raise Refusal(
            "kubectl is not installed, or not on PATH.", "See https://kubernetes.io/docs/tasks/tools/."
        )
    try:
        chosen = [f"--context={context}"] if context else []
        config = read(_run(["kubectl", "config", "view", "--minify", "--output=json", *chosen]), Object)
    except KubectlError as error:
        raise Refusal(
            f"Your kubeconfig has no {f'context {context}' if context else 'current context'}. {error.cause}",
            "Check KUBECONFIG, and name one of `kubectl config get-contexts` in `kubernetes.context`.",
        ) from None
    if not config.get("clusters"):
        raise Refusal(
            "The kubeconfig's context names no cluster.", "Mend it with `kubectl config set-context`."
        )
    (entry,), (cluster,) = config["contexts"], config["clusters"]
    namespace = namespace or entry["context"].get("namespace") or "default"
    return Place(entry["name"], cluster["cluster"]["server"], namespace, volume)


def _run(command: Sequence[str], text: str = "") -> str:
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        # The client library repeats each failure in lines of its own log, such as "E0102 15:04:05...".
        lines = (line for line in done.stderr.splitlines() if not (line[1:5].isdigit() and line[0] in "IWE"))
        said = "\n".join(lines).strip() or done.stdout.strip()
        raise KubectlError(f"kubectl: {said[-2000:]}")
    return done.stdout


def read(text: str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.DecodeError as error:
        raise KubectlError(f"kubectl's answer cannot be read: {error}") from None
