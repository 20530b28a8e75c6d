"""Addresses of remotes, and how git gets their credentials which stand in no argument and no file."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from wbsweep.store.code import GIT_CREDENTIALS

# A token that was pasted without escaping may hold a slash; only a port number looks like its start.
_CREDENTIALS = r"[^/]*|[^/:@\[]*:(?!\d+/).*"
_HTTP = re.compile(
    rf"(?is)(?P<scheme>https?://)(?:(?P<credentials>{_CREDENTIALS})@)?(?P<host>[^/]*)(?P<path>.*)"
)
# git runs this with sh, in which printf is built in.
_HELPER = (
    '!f() { test "$1" != get || printf "username=%s\\npassword=%s\\n" '
    f'"${{{GIT_CREDENTIALS}%%:*}}" "${{{GIT_CREDENTIALS}#*:}}"; }}; f'
)


def split_credentials(url: str) -> tuple[str, str | None]:
    """The address without its credentials, and those as USER:TOKEN. A lone name may be a token, too."""
    match = _HTTP.fullmatch(url)
    if not match or not match["credentials"]:
        return url, None
    user, _, token = match["credentials"].partition(":")
    return match["scheme"] + match["host"] + match["path"], f"{unquote(user)}:{unquote(token)}"


def access_options(url: str) -> list[str]:
    """git's options for taking the credentials from the environment, for this host and no other."""
    if not (match := _HTTP.fullmatch(url)):
        return []
    server, host = match["scheme"] + match["host"], match["host"].partition(":")[0]
    settings = [
        f"credential.{server}.helper=",  # drops the user's helpers, which would save the token
        f"credential.{server}.helper={_HELPER}",
        # Submodules on the same host are often listed by their ssh address, for which jobs have no key.
        f"url.{server}/.insteadOf=git@{host}:",
        f"url.{server}/.insteadOf=ssh://git@{host}/",
    ]
    return as_options(settings)


def as_options(settings: Sequence[str]) -> list[str]:
    return [word for setting in settings for word in ("-c", setting)]


def is_local(url: str) -> bool:
    return url.startswith("file://") or ":" not in url.partition("/")[0]


def submodule_url(url: str, nested: Sequence[str]) -> str:
    """As git does it: an address that starts with ./ or ../ is relative to that of the repository above."""
    for step in nested:
        if not step.startswith(("./", "../")):
            url = step
            continue
        url = url.rstrip("/") + "/"
        for part in step.rstrip("/").split("/"):
            if part != ".":
                url = re.sub(r"[^/:]*/$", "", url) if part == ".." else f"{url}{part}/"
        url = url.rstrip("/")
    return url
