"""Holding a launch to one image, although its tag moves and each node has a cache of its own."""

import json
import re
from pathlib import Path

from wbsweep.config.settings import Settings
from wbsweep.store.files import write_atomically
from wbsweep.targets.kubernetes.helper import NoHelper, start_helper
from wbsweep.targets.kubernetes.kubectl import Kubectl


class ImagePin:
    """In the launch folder. In the record it would keep --reuse from matching: a preview starts no pod."""

    def __init__(self, settings: Settings, file: Path) -> None:
        self._settings, self._file, self._name = settings, file, settings.image or ""

    @property
    def image(self) -> str:
        return self._kept().get(self._name, self._name)

    @property
    def is_settled(self) -> bool:
        return "@" in self._name or self._name in self._kept()

    def look_up(self, kubectl: Kubectl) -> str | None:
        """A new pod has to ask the registry. One that runs, or its node's cache, may have an older image."""
        try:
            pod = start_helper(self._settings, kubectl, pull_policy="Always")
        except NoHelper:  # as for an image that was loaded onto the nodes by hand
            return None
        return by_digest(self._name, pod.image_id)

    def keep(self, image: str | None) -> None:
        write_atomically(self._file, json.dumps({**self._kept(), self._name: image or self._name}).encode())

    def _kept(self) -> dict[str, str]:
        """By name, as `add` may name another image."""
        return dict(json.loads(self._file.read_text())) if self._file.exists() else {}


def by_digest(name: str, image_id: str) -> str | None:
    """Runtimes also report ids that no registry knows, and digests under another name of the same image."""
    repository = re.sub(r":[^:/]*$", "", name)
    path = re.escape(repository.removeprefix("docker.io/"))
    pattern = rf"(?:docker-pullable://)?(?:docker\.io/)?(?:library/)?{path}(@sha256:[0-9a-f]{{64}})"
    found = re.fullmatch(pattern, image_id)
    return repository + found[1] if found else None
