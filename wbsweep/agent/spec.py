"""All that the launcher tells an agent. It is stored in the launch folder, so it holds no secret."""

from __future__ import annotations

import json
from dataclasses import dataclass, field

# The agent's exit status. Failed trials are in the journal and do not change it.
EXIT_GAVE_UP = 3  # running the job again would not help
EXIT_PREEMPTED = 75  # it was interrupted with work left: run the job again

STAGGER_S = 0.25  # between two slots' first requests: W&B doubles points for agents that start together


class GiveUp(Exception):
    """This job cannot go on. The message says why, and how to mend it."""


@dataclass(frozen=True)
class JobSpec:
    launch: str
    commit: str
    command: list[str]  # with its macros
    program: str = ""
    workdir: str = "."
    env: dict[str, str] = field(default_factory=dict)  # `${envvar:X}` is expanded in the job
    hidden_env: list[str] = field(default_factory=list)  # variables that trials must not see
    secrets: list[str] = field(default_factory=list)  # variables whose values are masked
    links: dict[str, str] = field(default_factory=dict)  # path in the repository -> what it points at
    checkouts: list[str] = field(default_factory=list)  # folders that trials must not import from
    services: dict[str, str] = field(default_factory=dict)  # name -> shell command
    preload: list[str] = field(default_factory=list)

    metric: str | None = None
    maximize: bool = False
    rungs: list[int] = field(default_factory=list)
    swept: list[str] = field(default_factory=list)  # dotted names
    run_name: str | None = None

    num_gpus: int = 0
    gpus_per_trial: float = 1
    parallel: int = 1
    trials_per_job: int | None = None
    trial_timeout_s: float | None = None
    max_failures: int = 3
    smoke_test_s: float | None = None  # one trial must pass, or run this long, before others start
    grace_s: float = 30
    # On SIGUSR1, a scheduler's warning, trials get this signal and this long to save.
    warning_signal: str = "SIGTERM"
    warning_grace_s: float = 30

    # The server hands out the trials when this is set. Address, entity and project are in `env`.
    wandb_sweep: str | None = None
    grid_size: int | None = None  # of that sweep, if it is a grid
    needs_metric: bool = False  # the server's search or early stopping depends on it
    stock_agent: bool = False
    controller_command: list[str] = field(default_factory=list)  # kept running beside the agent

    @classmethod
    def read(cls, path: str) -> JobSpec:
        with open(path, encoding="utf-8") as file:
            return cls(**json.load(file))
