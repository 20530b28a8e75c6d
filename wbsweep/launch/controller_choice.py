"""Who picks the trials and where they log: two separate choices."""

from dataclasses import dataclass
from typing import Literal

from wbsweep.config.settings import Settings
from wbsweep.config.sweep import Sweep
from wbsweep.config.sweep_file import needs_local_controller
from wbsweep.controllers.wandb.account import Account, find_account, wandb_setting
from wbsweep.errors import Refusal

_NEED_OUR_AGENT = ("retries", "trial_timeout", "preload", "smoke_test", "run_name", "max_failures")


@dataclass(frozen=True)
class Choice:
    controller: Literal["wandb", "local"]
    why: str
    account: Account | None  # None when trials log offline
    stock_agent: bool = False


def choose(settings: Settings, sweep: Sweep, own_points: str | None) -> Choice:
    """`own_points` names the flag by which the launch runs only some of its sweep's points."""
    mode = settings.env.get("WANDB_MODE") or wandb_setting("mode")
    offline = settings.offline or mode in ("offline", "disabled")
    account = None if offline else find_account(settings.wandb_key)
    obstacle = _obstacle_to_wandb(settings, sweep, own_points, offline, account)
    if obstacle and (settings.controller == "wandb" or settings.agent == "stock"):
        asked = "--controller wandb" if settings.controller == "wandb" else "--agent stock"
        mend = (
            "Run `wandb login`, or leave that out." if not (account or offline) else "Leave one of them out."
        )
        raise Refusal(f"{asked} cannot work: {obstacle}.", mend)
    if obstacle or account is None:
        return Choice("local", obstacle or "", account)
    if settings.agent != "stock" and account.key:
        return Choice("wandb", f"a key was found in {account.source}", account)
    why = "--agent stock" if account.key else "a login by identity token"
    for name in _NEED_OUR_AGENT:
        if getattr(settings, name) != getattr(Settings, name):
            raise Refusal(
                f"`{name}` needs wbsweep's own agent, but {why} runs W&B's.",
                "Leave it out, or use --controller local.",
            )
    return Choice("wandb", f"with W&B's own agent, for {why}", account, stock_agent=True)


def _obstacle_to_wandb(
    settings: Settings, sweep: Sweep, own_points: str | None, offline: bool, account: Account | None
) -> str | None:
    if settings.controller == "local":
        return "--controller local was given"
    if offline:
        return "the launch is offline"
    if account is None:
        return "--wandb-key is none" if settings.wandb_key == "none" else "no W&B key was found"
    budget = "time_budget" if settings.time_budget is not None else None
    if need := own_points or budget or needs_local_controller(sweep):
        return f"only the local controller can do {need}"
    return None
