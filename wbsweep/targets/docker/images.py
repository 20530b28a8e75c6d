"""Finding, pulling, building and pinning the image."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from docker.errors import DockerException, NotFound
from docker.utils import parse_repository_tag

from wbsweep.config.sections.docker import DockerSettings
from wbsweep.errors import Refusal
from wbsweep.targets.docker.engine import Engine, explained

_PULL_MEND = "Check the name, or `docker login` if the image is private."


def find(engine: Engine, image: str) -> dict[str, Any] | None:
    with explained(f"look up the image {image}", "Check its name.", Refusal):
        # With containerd's store, an image whose tag has moved answers to its digest alone.
        for name in dict.fromkeys([image, image.rpartition("@")[2]]):
            with suppress(NotFound):
                return dict(engine.api.inspect_image(name))  # type: ignore[no-untyped-call]
    return None


def is_pinned(image: str) -> bool:
    return image.startswith("sha256:") or "@sha256:" in image


def pin(engine: Engine, image: str) -> str:
    """Its registry's digest, which another machine can pull too, or else the engine's own id."""
    found = find(engine, image)
    if found is None:
        return image
    repository = re.sub(r"^(docker\.io/)?(library/)?", "", parse_repository_tag(image)[0])
    digests = [name for name in found.get("RepoDigests") or () if name.startswith(f"{repository}@")]
    return str(digests[0] if digests else found["Id"])


def check_pullable(image: str) -> None:
    if image.startswith("sha256:"):
        raise Refusal(
            f"The image {image[:19]} is not on this machine, and came from no registry.",
            "Bring it here with `docker save` and `docker load`, or relaunch with another --image.",
        )


def pull(engine: Engine, image: str) -> Iterator[str]:
    check_pullable(image)
    yield f"Pulling {image}"
    layers: dict[str, tuple[int, int]] = {}  # bytes fetched, and in all
    shown = 0
    with explained(f"pull the image {image}", _PULL_MEND, Refusal):
        for event in _checked(engine.api.pull(image, stream=True, decode=True)):
            progress = event.get("progressDetail") or {}
            if event.get("status") == "Downloading" and progress.get("total"):
                layers[event["id"]] = progress.get("current", 0), progress["total"]
                fetched, total = map(sum, zip(*layers.values(), strict=True))
                if fetched - shown >= total / 20:
                    shown = fetched
                    yield f"Pulling {image}: {fetched / 1e6:,.0f} of {total / 1e6:,.0f} MB"
            elif event.get("status") == "Pull complete":
                yield f"Pulling {image}: unpacked layer {event['id']}"


def _build_paths(settings: DockerSettings, repository: Path) -> tuple[Path, Path]:
    """The Dockerfile and its context."""
    dockerfile = repository / Path(settings.dockerfile or "").expanduser()
    context = repository / Path(settings.context).expanduser() if settings.context else dockerfile.parent
    mend = "Give its path from the top of the repository."
    if not dockerfile.is_file():
        raise Refusal(f"docker.dockerfile: {dockerfile} is not a file.", mend)
    if not context.is_dir():
        raise Refusal(f"docker.context: {context} is not a folder.", mend)
    return dockerfile, context


def build(engine: Engine, settings: DockerSettings, repository: Path) -> Iterator[str]:
    """At every launch, so that an edit counts. The engine's cache makes it quick when there is none."""
    dockerfile, context = _build_paths(settings, repository)
    image = built_name(settings, repository)
    yield f"Building {image} from {settings.dockerfile}"
    mend = "Mend the Dockerfile. If it needs BuildKit, build it yourself and unset docker.dockerfile."
    with explained(f"build {settings.dockerfile}", mend, Refusal):
        events = engine.api.build(
            path=str(context),
            dockerfile=str(dockerfile),
            tag=image,
            buildargs=dict(settings.build_args),
            network_mode=settings.network,
            rm=True,
            forcerm=True,
            decode=True,
        )
        for event in _checked(events):
            yield from filter(str.strip, event.get("stream", "").splitlines())


def built_name(settings: DockerSettings, repository: Path) -> str:
    """By its recipe, so that neither an edit nor a namesake of the repository is taken for this image."""
    dockerfile, context = _build_paths(settings, repository)
    recipe = repr((dockerfile.read_bytes(), sorted(settings.build_args.items()), str(context)))
    name = "-".join(re.findall("[a-z0-9]+", repository.name.lower())) or "image"
    return f"wbsweep/{name}:{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"


def _checked(events: Any) -> Iterator[dict[str, Any]]:
    """Once a reply has begun, the engine reports a failure within it."""
    for event in events:
        if failure := event.get("errorDetail", {}).get("message") or event.get("error"):
            raise DockerException(failure)
        yield event
