"""A launch's runs, as the W&B server has them."""

import time
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from wbsweep.agent.ledger import State
from wbsweep.agent.points import Params, flatten, point_id
from wbsweep.controllers.wandb.account import Account, find_account
from wbsweep.controllers.wandb.sweeps import ServerRun, server_runs
from wbsweep.errors import Refusal
from wbsweep.launch.handle import Launch
from wbsweep.store.trial import Trial, reduced

_ASK_EVERY_S = 30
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
        logged = ((name, value) for name, value in flatten(run.summary) if not name.startswith("_"))
        metrics = {name: value for name, value in logged if type(value) in (int, float)}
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
    # The server may not list a run that it handed out and that we did not start.
    declined = {run: ours[trial] for run, trial in launch.folder.ledger.doubled.items() if trial in ours}
    listed = {run.id: ours.get(run.id) or _swept_params(launch, run) for run in runs}
    counts = Counter(map(point_id, (listed | declined).values()))
    grid = [(params, counts[point_id(params)]) for params in ours.values()]
    agents = launch.folder.ledger.agents.values()
    more_may_come = launch.has_folder and (not agents or any(agent.alive for agent in agents))
    missing = [] if more_may_come else [point for point, count in grid if count == 0]
    return ServerView(len(runs), missing, [point for point, count in grid if count > 1])


def _runs(launch: Launch) -> list[ServerRun]:
    """A launch is watched twice a second, but the server is asked only now and then, and as agents leave."""
    account, path = account_of(launch), launch.record.wandb_sweep
    agents = launch.folder.ledger.agents.values()
    departures = tuple((agent.left, agent.gone) for agent in agents if not agent.alive)
    moment = (time.monotonic() // _ASK_EVERY_S, departures)
    return _runs_at(account, path, moment) if account and path else []


@lru_cache(maxsize=1)
def _runs_at(account: Account, path: str, moment: object) -> list[ServerRun]:
    return server_runs(account, path)


def _swept_params(launch: Launch, run: ServerRun) -> Params:
    names = {parameter.path[0] for parameter in launch.sweep.parameters} | {launch.sweep.seed_parameter}
    return {name: value for name, value in run.params.items() if name in names}
