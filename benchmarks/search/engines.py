"""Each engine runs one search, a trial at a time, and returns its losses in order."""

import functools
import json
import os
import subprocess
from pathlib import Path

from problems import Problem

from wbsweep.config.sweep_file import parse_sweep
from wbsweep.controllers.local.bayes import Bayes
from wbsweep.controllers.local.outcomes import Outcome, point_key


def sweep_file(problem: Problem) -> dict:
    metric = {"name": "loss", "goal": "minimize"}
    return {"program": "train.py", "method": "bayes", "metric": metric, "parameters": problem.parameters}


@functools.cache
def peer() -> subprocess.Popen:
    command = [os.environ["WBSWEEP_TEST_SWEEPS_PYTHON"], "-W", "ignore", Path(__file__).with_name("peer.py")]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def wandb(problem: Problem, seed: int, trials: int) -> list[float]:
    runs = []
    for _ in range(trials):
        request = {"sweep": sweep_file(problem), "seed": seed, "runs": runs}
        print(json.dumps(request), file=peer().stdin, flush=True)
        params = json.loads(peer().stdout.readline())
        runs.append((params, float(problem.loss(**params))))
    return [loss for _, loss in runs]


def tpe(problem: Problem, seed: int, trials: int) -> list[float]:
    import optuna

    def suggest(trial: optuna.Trial, name: str, spec: dict) -> object:
        if "values" in spec:
            return trial.suggest_categorical(name, spec["values"])
        if spec["distribution"] == "int_uniform":
            return trial.suggest_int(name, spec["min"], spec["max"])
        return trial.suggest_float(name, spec["min"], spec["max"], log="log" in spec["distribution"])

    def objective(trial: optuna.Trial) -> float:
        return problem.loss(**{name: suggest(trial, name, spec) for name, spec in problem.parameters.items()})

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, n_trials=trials)
    return [trial.value for trial in study.trials]


def wbsweep(problem: Problem, seed: int, trials: int) -> list[float]:
    sweep = parse_sweep(json.dumps(sweep_file(problem)), "sweep.yaml")
    search, outcomes = Bayes(sweep, seed), {}
    for _ in range(trials):
        params = next(search.suggest(outcomes))
        outcomes[point_key(sweep, params)] = Outcome(params, float(problem.loss(**params)))
    return [outcome.loss for outcome in outcomes.values()]
