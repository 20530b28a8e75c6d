"""Sweeps on the W&B server."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wbsweep.agent.points import Params
from wbsweep.controllers.wandb import library
from wbsweep.controllers.wandb.account import Account, find_account, wandb_setting
from wbsweep.controllers.wandb.login import log_in
from wbsweep.errors import Refusal, WbsweepError

OFFLINE = "Or launch with --offline, and upload later with `wbsweep sync`."
NOT_IN_NAMES = re.compile(r"[/\\#?%:]")
LONGEST_NAME = 128


@dataclass(frozen=True)
class WandbSweep:
    path: str  # ENTITY/PROJECT/ID
    url: str
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class ServerRun:
    id: str
    state: str  # W&B's word: pending, running, finished, failed, crashed, killed, preempted, ...
    params: Params  # the run's config, which also holds what its script added
    summary: dict[str, Any]


def destination(account: Account, entity: str | None, project: str | None) -> tuple[str, str]:
    """The entity and project that runs go to. It also proves that the server takes this login."""
    project = project or default_project()
    if NOT_IN_NAMES.search(project) or len(project) > LONGEST_NAME:
        raise Refusal(
            f"W&B does not take {project!r} as the name of a project.",
            rf"Give --project a name of at most {LONGEST_NAME} characters, without / \ # ? % or :.",
        )
    default = log_in(account, OFFLINE)
    if not (entity := entity or wandb_setting("entity") or default):
        raise Refusal("This W&B account has no default entity.", "Name your team with --entity.")
    return entity, project


def default_project() -> str:
    """As wandb has it: from its settings, or else the repository's name."""
    here = Path.cwd()
    names = (folder.name for folder in (here, *here.parents) if (folder / ".git").exists())
    return wandb_setting("project") or NOT_IN_NAMES.sub("-", next(names, "")) or "uncategorized"


def create_sweep(account: Account, config: dict[str, Any], entity: str, project: str) -> WandbSweep:
    try:
        made = library.call(account, "create_sweep", config=config, entity=entity, project=project)
    except WbsweepError as error:
        raise WbsweepError(
            f"W&B did not create the sweep in {entity}/{project}: {error.cause}",
            "Launch again, or with --controller local. If only the reply was lost, W&B has an empty sweep.",
        ) from None
    return WandbSweep(made["path"], made["url"], tuple(made["warnings"]))


def stop_sweep(account: Account, path: str) -> None:
    """The server hands out no more runs."""
    _set_state(account, path, "stop")


def resume_sweep(account: Account, path: str) -> None:
    _set_state(account, path, "resume")


def server_runs(account: Account, path: str) -> list[ServerRun]:
    try:
        log_in(account)
        return [ServerRun(**run) for run in library.call(account, "runs", timeout_s=300, path=path)]
    except WbsweepError as error:
        raise WbsweepError(f"Could not read the runs of the W&B sweep {path}: {error.cause}") from None


def diagnose(wandb_key: str) -> tuple[bool, str, str]:
    """Whether all is well, what was found, and the mend."""
    try:
        if (account := find_account(wandb_key)) is None:
            return True, "no account: the local controller runs sweeps, and trials log offline", ""
        return True, f"{log_in(account)} at {account.server}, by {account.source}", ""
    except Refusal as refusal:
        return False, refusal.cause, refusal.mend


def _set_state(account: Account, path: str, verb: str) -> None:
    try:
        log_in(account)
        library.command(account, ["sweep", f"--{verb}", "--", path])
    except WbsweepError as error:
        if "Sweep already" not in error.cause:
            raise WbsweepError(
                f"Could not {verb} the W&B sweep {path}: {error.cause}",
                f"Try again, or run `wandb sweep --{verb} {path}`.",
            ) from None
