"""`launch.json`: what a launch folder says about itself, for the controller process and for later jobs."""

from dataclasses import dataclass, field
from typing import Any

from wbsweep.agent.layout import FORMAT_VERSION


@dataclass(frozen=True, kw_only=True)
class Manifest:
    format: int = FORMAT_VERSION
    sweep_file: str
    sweep_text: str
    settings: dict[str, Any]
    command: tuple[str, ...]  # with paths into the checkout made relative
    links: dict[str, str]
    checkout: str
    python: str | None = None  # as the `local` target found it
    archive_sha256: str | None = None
    reused: dict[str, list[str]] = field(default_factory=dict)  # another launch -> its trials that stand here
