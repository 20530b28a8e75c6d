"""Sweeps on the W&B server."""

import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wbsweep.agent.points import Params
from wbsweep.controllers.wandb import library
from wbsweep.controllers.wandb.account import Account, find_account, wandb_setting
from wbsweep.errors import Refusal, WbsweepError

DEFAULT_ENTITY = "query GetDefaultEntity { viewer { id entity } }"
PAUSES_S = (0.5, 1.5)  # between the tries of a first question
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
    project = project or wandb_setting("project") or _repository_name()
    if NOT_IN_NAMES.search(project) or len(project) > LONGEST_NAME:
        raise Refusal(
            f"W&B does not take {project!r} as the name of a project.",
            rf"Give --project a name of at most {LONGEST_NAME} characters, without / \ # ? % or :.",
        )
    default = _default_entity(account)
    if not (entity := entity or wandb_setting("entity") or default):
        raise Refusal("This W&B account has no default entity.", "Name your team with --entity.")
    return entity, project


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
        _default_entity(account)
        return [ServerRun(**run) for run in library.call(account, "runs", timeout_s=300, path=path)]
    except WbsweepError as error:
        raise WbsweepError(f"Could not read the runs of the W&B sweep {path}: {error.cause}") from None


def diagnose(wandb_key: str) -> tuple[bool, str, str]:
    """Whether all is well, what was found, and the mend."""
    try:
        if (account := find_account(wandb_key)) is None:
            return True, "no account: the local controller runs sweeps, and trials log offline", ""
        return True, f"{_default_entity(account)} at {account.server}, by {account.source}", ""
    except Refusal as refusal:
        return False, refusal.cause, refusal.mend


def _set_state(account: Account, path: str, verb: str) -> None:
    try:
        _default_entity(account)
        library.command(account, ["sweep", f"--{verb}", "--", path])
    except WbsweepError as error:
        if "Sweep already" not in error.cause:
            raise WbsweepError(
                f"Could not {verb} the W&B sweep {path}: {error.cause}",
                f"Try again, or run `wandb sweep --{verb} {path}`.",
            ) from None


def _default_entity(account: Account) -> str | None:
    """Asked directly where that can be: wandb takes 23 s to fail, and then blames its own service."""
    from wbsweep.agent.wandb_http import RequestFailed, Server

    offline = "or launch with --offline and upload later with `wbsweep sync`."
    refused = Refusal(
        f"The W&B server at {account.server} refused the login from {account.source}.",
        f"Run `wandb login --relogin`, {offline}",
    )
    if account.key is None:
        try:
            entity: str | None = library.call(account, "default_entity", timeout_s=30)
        except WbsweepError as error:
            raise Refusal(f"{refused.cause} ({error.cause})", f"Renew the token, {offline}") from None
        return entity
    server = Server({**os.environ, **account.variables()})
    pauses = list(PAUSES_S)
    while True:
        try:
            viewer = server.ask(DEFAULT_ENTITY, {}, server.timeout_s(5)).get("viewer")
        except RequestFailed as failure:
            if failure.key_refused:
                raise refused from None
            if not (failure.passing and pauses):
                raise Refusal(
                    f"The W&B server at {account.server} cannot be reached ({failure}).",
                    f"Check the network, WANDB_BASE_URL and HTTPS_PROXY, {offline}",
                ) from None
            time.sleep(max(pauses.pop(0), min(failure.retry_after_s, 10)))
        else:
            if not viewer:  # how the server answers a key that it does not know
                raise refused
            return str(viewer["entity"]) if viewer.get("entity") else None
        finally:
            server.close()


def _repository_name() -> str:
    here = Path.cwd()
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), None)
    return NOT_IN_NAMES.sub("-", root.name) if root and root.name else "uncategorized"
