"""Settings are recorded, so a secret written into them is refused or left out of the record."""

import os
import re
from typing import Any

from wbsweep.agent.macros import ENVVAR, MacroError, expand_envvars
from wbsweep.config.faults import Faults
from wbsweep.config.nodes import Node
from wbsweep.errors import Refusal

_NEVER_RECORDED = ("wandb_key", "clone_url")
_SECRET_NAME = r"(?:TOKEN|SECRET|PASSWORD|(?:API|ACCESS|SECRET)_?KEY)"
_WRITTEN_OUT = re.compile(
    rf"""{_SECRET_NAME}=["']?(?=[\w+/-]{{0,16}}[0-9A-Z])\w[\w+/-]{{15}}"""
    r"|wandb login +(?:--?\S+ +)*[\"']?[\w-]{40}"
    r"|://[^\s/:@]*:[^\s/@${]+@(?!sha256:)|https?://\w{20,}@"
    r"|^secrets=\w{0,12}[^\W_]{30}"  # a value in place of its name
)
_URL_LOGIN = re.compile(r"^(\w+://)(?:[^/]*|[^/:@\[]*:(?!\d+/).*)@")  # a token may hold a slash
# A user's name for ssh, or a token from a variable. Any other name may itself be a token.
_OPEN_LOGIN = re.compile(rf"ssh://[^:]*@|\w+://(?:(?:[\w.-]{{1,19}}|{ENVVAR.pattern}):)?{ENVVAR.pattern}@")


def check_no_secrets(node: Node, faults: Faults, key: str = "") -> None:
    if isinstance(node.value, dict):
        for name, child in node.value.items():
            if name not in _NEVER_RECORDED:
                check_no_secrets(child, faults, name)
    elif isinstance(node.value, list):
        for child in node.value:
            check_no_secrets(child, faults, key)
    elif _WRITTEN_OUT.search(f"{key}={node.text}"):
        faults.add(
            node.place,
            f"`{key}` seems to hold a secret, which would go into job scripts and the history.",
            "Export it in your shell instead, and list the variable's name under `secrets`.",
        )


def from_environment(setting: str) -> str:
    """A setting that the launcher itself uses, with its `${envvar:X}` filled in."""
    try:
        return expand_envvars(setting, os.environ)
    except MacroError as error:
        raise Refusal(str(error), "Export it, and run the command again.") from None


def without_secrets(data: dict[str, Any]) -> dict[str, Any]:
    key, url = data["wandb_key"], data["git"]["clone_url"]
    if key != "none" and not ENVVAR.fullmatch(key):
        key = "default"
    url = url and _URL_LOGIN.sub(lambda login: login[0] if _OPEN_LOGIN.fullmatch(login[0]) else login[1], url)
    return {**data, "wandb_key": key, "git": {**data["git"], "clone_url": url}}
