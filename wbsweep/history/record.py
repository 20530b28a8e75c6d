"""What is kept of a launch, as `ID.yaml`. It holds no secret."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from wbsweep.store.code import Code

FORMAT_VERSION = 1


@dataclass(frozen=True)
class BatchRecord:
    """Jobs that were submitted together. It is written first, and gains each job's id as it comes."""

    name: str
    time: datetime
    target: str
    jobs: dict[str, str | None]  # our name for each job -> the target's id
    submissions: tuple[str, ...] = ()  # the text of each command, script or manifest
    overrides: dict[str, Any] = field(default_factory=dict)  # settings that `add` or `resume` changed


@dataclass(frozen=True, kw_only=True)
class Record:
    format: int = FORMAT_VERSION
    id: str
    name: str
    time: datetime
    user: str
    target: str
    controller: str
    trials: int | None  # None for a sweep with no end
    code: Code
    image: str | None = None  # pinned, so that it holds although the tag moves
    wandb_sweep: str | None = None  # ENTITY/PROJECT/ID
    wandb_url: str | None = None
    wandb_server: str | None = None  # None when trials log offline
    reuse_key: str = ""  # launches with the same key run a point in the same way
    relaunch_of: str | None = None
    seed_drawn: bool = False  # the `seed` setting was left to chance
    versions: dict[str, str] = field(default_factory=dict)
    sweep_file: str
    sweep_text: str
    points: tuple[dict[str, Any], ...] = ()  # when set, the launch ran only these points of its sweep
    settings: dict[str, Any]  # resolved
    diff: tuple[str, ...] = ()  # to the launch of this name before it
    batches: tuple[BatchRecord, ...] = ()
