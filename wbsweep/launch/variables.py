"""What a job gets from the launcher's environment, and which of it is secret."""

import os
import re
import secrets
from pathlib import Path

from wbsweep.agent.macros import envvar_names
from wbsweep.agent.masking import Masker
from wbsweep.config.settings import Settings
from wbsweep.config.sweep import Sweep
from wbsweep.controllers.wandb.account import Account
from wbsweep.errors import Refusal
from wbsweep.store.code import GIT_CREDENTIALS
from wbsweep.store.files import write_atomically
from wbsweep.targets.secret_files import state_folder

LOGIN = ("WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE")
_LOOKS_SECRET = re.compile(
    r"(^|_)(TOKEN|SECRET|PASSWORD|CREDENTIALS|(API|ACCESS|SECRET)_KEY)$", re.IGNORECASE
)
_SHORTEST_KEY = 16  # PAD_TOKEN=<pad> is no secret
# The user's W&B preferences travel, but not paths on this machine, nor what wbsweep sets itself.
_WANDB_PREFERENCE = re.compile(r"WANDB_(?!API_KEY|SERVICE$|RUN_ID|SWEEP_ID|\w*(DIR|PATHS?|FILE)$)\w+")
_PROXY = re.compile(r"(https?|no|all)_proxy", re.IGNORECASE)


def job_variables(
    settings: Settings, sweep: Sweep, account: Account | None, credentials: str | None, same_network: bool
) -> dict[str, str]:
    if unset := [name for name in settings.secrets if name not in os.environ and name not in LOGIN]:
        raise Refusal(
            f"`secrets` names {', '.join(unset)}, not set here.", "Export it, or take it off the list."
        )
    if kept := [
        name for name in settings.secrets if name in settings.env and not envvar_names([settings.env[name]])
    ]:
        raise Refusal(
            f"`env` gives the secret {kept[0]} a value, which the history would keep.",
            "Take it out of `env`.",
        )
    named = {*settings.secrets, *envvar_names([*sweep.command, *settings.env.values()])}
    variables = {
        name: value
        for name, value in os.environ.items()
        if name in named or _WANDB_PREFERENCE.fullmatch(name) or (same_network and _PROXY.fullmatch(name))
    }
    if credentials:
        variables[GIT_CREDENTIALS] = credentials
    if settings.services.jupyter:
        variables["JUPYTER_TOKEN"] = ""  # made only when jobs are submitted
    return {**variables, **(account.variables() if account else {})}


def secret_names(settings: Settings, variables: dict[str, str]) -> tuple[str, ...]:
    ours = (*settings.secrets, "WANDB_API_KEY", GIT_CREDENTIALS, "JUPYTER_TOKEN")
    return tuple(name for name, value in variables.items() if name in ours or _looks_secret(name, value))


def masker(settings: Settings, account: Account | None) -> Masker:
    variables = {**os.environ, **(account.variables() if account else {})}
    return Masker(variables[name] for name in secret_names(settings, variables))


def jupyter_token_file() -> Path:
    return state_folder() / "jupyter-token"


def jupyter_token() -> str:
    path = jupyter_token_file()
    if not path.exists():
        write_atomically(path, secrets.token_hex(24).encode(), mode=0o600)
    return os.environ.get("JUPYTER_TOKEN") or path.read_text().strip()


def _looks_secret(name: str, value: str) -> bool:
    return bool(_LOOKS_SECRET.search(name)) and len(value) >= _SHORTEST_KEY and not value.startswith("/")
