"""Finds the user's W&B login where wandb finds it, without the network and mostly without wandb."""

import configparser
import contextlib
import netrc
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from wbsweep.config.secrecy import from_environment
from wbsweep.errors import Refusal

# W&B's cloud has two names. A key saved under the older one serves both.
CLOUD, OLDER_CLOUD = "api.forge.coreweave.com", "api.wandb.ai"
KEY = re.compile(r"[\w-]{40,}|[\w-]+\.[\w-]+\.[\w-]+")  # perhaps with a prefix, or a JWT


@dataclass(frozen=True)
class Account:
    server: str
    key: str | None = field(repr=False)
    identity_token_file: str | None
    source: str

    def variables(self) -> dict[str, str]:
        """What a process needs in order to log in."""
        if self.key:
            return {"WANDB_BASE_URL": self.server, "WANDB_API_KEY": self.key}
        return {"WANDB_BASE_URL": self.server, "WANDB_IDENTITY_TOKEN_FILE": str(self.identity_token_file)}


def find_account(wandb_key: str) -> Account | None:
    if wandb_key == "none":
        return None
    if wandb_key != "default":
        return _with_key(from_environment(wandb_key), "--wandb-key")
    key, token_file = os.environ.get("WANDB_API_KEY"), os.environ.get("WANDB_IDENTITY_TOKEN_FILE")
    if key and token_file:
        raise Refusal("Both WANDB_API_KEY and WANDB_IDENTITY_TOKEN_FILE are set.", "Unset one of them.")
    if key:
        return _with_key(key, "WANDB_API_KEY")
    if token_file:
        return Account(_server(), None, os.path.abspath(token_file), "WANDB_IDENTITY_TOKEN_FILE")
    if account := _from_netrc():
        return account
    key = wandb_setting("api_key")
    return _with_key(key, "wandb's settings file") if key else None


def wandb_setting(name: str) -> str | None:
    """From the environment, then this folder's settings file, then the user's."""
    if value := os.environ.get(f"WANDB_{name.upper()}"):
        return value
    users = Path(os.environ.get("WANDB_CONFIG_DIR") or "~/.config/wandb").expanduser()
    for folder in (Path(".wandb" if os.path.exists(".wandb") else "wandb"), users):
        parser = configparser.ConfigParser()
        with contextlib.suppress(configparser.Error, UnicodeError):
            parser.read(folder / "settings")
            if value := parser.get("default", name):
                return value
    return None


def _server() -> str:
    if not (url := wandb_setting("base_url")):
        import wandb  # the default differs between its releases

        return str(wandb.Settings().base_url)
    if not re.fullmatch(r"https?://[^\s/@]+(/\S*)?", url.strip()):
        raise Refusal(
            "W&B's base URL is not an address such as https://api.wandb.ai.",
            "Mend WANDB_BASE_URL, or `base_url` in wandb's settings file.",
        )
    return url.strip().rstrip("/")


def _with_key(key: str, source: str) -> Account:
    if not KEY.fullmatch(key.strip()):
        raise Refusal(
            f"The W&B key from {source} is not a key: one has 40 or more letters, digits, - and _.",
            "Copy it again from W&B's settings page, or pass --wandb-key none to use no account.",
        )
    return Account(_server(), key.strip(), None, source)


def _from_netrc() -> Account | None:
    names = [os.environ["NETRC"]] if os.environ.get("NETRC") else ["~/.netrc", "~/_netrc"]
    name = next((name for name in names if os.path.exists(os.path.expanduser(name))), names[0])
    try:
        logins = netrc.netrc(os.path.expanduser(name)).hosts
    except (netrc.NetrcParseError, OSError, UnicodeError):
        return None
    if not wandb_setting("base_url") and not logins.keys() & {CLOUD, OLDER_CLOUD}:
        return None
    # A `default` entry is left alone: it is some other service's password.
    host = urlsplit(_server()).netloc
    login = logins.get(host) or (logins.get(OLDER_CLOUD) if host == CLOUD else None)
    return _with_key(login[2], name) if login and login[2] else None
