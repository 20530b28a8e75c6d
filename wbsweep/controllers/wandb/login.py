"""The first question to a W&B server, asked so that a bad key or a dead server is known in seconds."""

import os
import time

from wbsweep.controllers.wandb import library
from wbsweep.controllers.wandb.account import Account
from wbsweep.errors import Refusal, WbsweepError

DEFAULT_ENTITY = "query GetDefaultEntity { viewer { id entity } }"
PAUSES_S = (0.5, 1.5)  # between tries
TIMEOUT_S = 5


def log_in(account: Account, otherwise: str = "") -> str | None:
    """The login's default entity. `otherwise` is a further mend, should this fail."""
    try:
        return _by_key(account) if account.key else _by_identity_token(account)
    except Refusal as refusal:
        raise Refusal(refusal.cause, f"{refusal.mend} {otherwise}".strip()) from None


def _by_identity_token(account: Account) -> str | None:
    try:
        entity: str | None = library.call(account, "default_entity")
    except WbsweepError as error:
        raise Refusal(
            f"Could not log in to {account.server} with the identity token: {error.cause}",
            "Check the token and the network.",
        ) from None
    return entity


def _by_key(account: Account) -> str | None:
    """Not through wandb, which takes 23 s to fail and then blames its own service."""
    from wbsweep.agent.wandb_http import RequestFailed, Server

    server = Server({**os.environ, **account.variables()})
    viewer, pauses = None, list(PAUSES_S)
    while True:
        try:
            viewer = server.ask(DEFAULT_ENTITY, {}, server.timeout_s(TIMEOUT_S)).get("viewer")
            break
        except RequestFailed as failure:
            if failure.key_refused:
                break
            if not (failure.passing and pauses):
                raise Refusal(
                    f"The W&B server at {account.server} cannot be reached ({failure}).",
                    "Check the network, WANDB_BASE_URL and HTTPS_PROXY.",
                ) from None
            time.sleep(max(pauses.pop(0), min(failure.retry_after_s, TIMEOUT_S)))
        finally:
            server.close()
    if not viewer:
        raise Refusal(
            f"The W&B server at {account.server} refused the login from {account.source}.",
            "Run `wandb login --relogin`.",
        )
    return str(viewer["entity"]) if viewer.get("entity") else None
