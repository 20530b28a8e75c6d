"""A launch's runs, as the W&B server has them."""

from collections import Counter
from dataclasses import dataclass

from wbsweep.agent.ledger import State
from wbsweep.agent.points import Params, flatten, point_id
from wbsweep.controllers.wandb.account import Account, find_account
from wbsweep.controllers.wandb.sweeps import ServerRun, server_runs
from wbsweep.errors import Refusal
from wbsweep.launch.handle import Launch
from wbsweep.results.trials import reduced
from wbsweep.store.trial import Trial

_STATES: dict[str, State] = {
    "finished": "done",
    "failed": "failed",
    "crashed": "failed",
    "killed": "stopped",
    "running": "running",
}


@dataclass(frozen=True)
class ServerView:
    runs: int
    missing: list[Params]  # points of the grid with no run
    doubled: list[Params]  # and with several


def account_of(launch: Launch) -> Account | None:
    """The login that the launch's trials use; None if they log offline."""
    server = launch.record.wandb_server
    if server is None:
        return None
    account = find_account(launch.wandb_key)
    if account is None or account.server != server:
        raise Refusal(
            f"{launch.id} uses the W&B server at {server}, and no login for it was found.",
            f"Run `wandb login --host {server}`, or pass --wandb-key.",
        )
    return account


def trials_on_server(launch: Launch) -> list[Trial]:
    """For the stock agent, which keeps no journal."""
    metric = launch.sweep.metric.name if launch.sweep.metric else None
    trials = []
    for run in _runs(launch):
        metrics = {name: value for name, value in flatten(run.summary) if isinstance(value, int | float)}
        state, value = _STATES.get(run.state, "pending"), reduced(metrics, None, metric, "last")
        trials.append(
            Trial(run.id, _swept_params(launch, run), state, 1, run.state, metric=value, metrics=metrics)
        )
    return trials


def server_view(launch: Launch, trials: list[Trial]) -> ServerView:
    runs = _runs(launch)
    if launch.sweep.method != "grid":
        return ServerView(len(runs), [], [])
    ours = {trial.id: trial.params for trial in trials}
    counts = Counter(point_id(ours.get(run.id) or _swept_params(launch, run)) for run in runs)
    grid = [(params, counts[point_id(params)]) for params in ours.values()]
    return ServerView(
        len(runs), [point for point, n in grid if n == 0], [point for point, n in grid if n > 1]
    )


def _runs(launch: Launch) -> list[ServerRun]:
    account, path = account_of(launch), launch.record.wandb_sweep
    return server_runs(account, path) if account and path else []


def _swept_params(launch: Launch, run: ServerRun) -> Params:
    names = {parameter.path[0] for parameter in launch.sweep.parameters} | {launch.sweep.seed_parameter}
    return {name: value for name, value in run.params.items() if name in names}
