"""Our grids, draws and command lines, held to W&B's own engine and agent."""

import json
import random
import subprocess
from pathlib import Path
from unittest.mock import MagicMock

import pytest
import yaml

from tests.support.services import required
from wbsweep.agent.macros import expand_command
from wbsweep.config.distributions import ARGUMENTS, quantile
from wbsweep.config.settings import Settings
from wbsweep.config.space import points, trial_count
from wbsweep.config.sweep_file import apply_settings, for_wandb, parse_sweep

NAMES = ["lr", "n", "y", "on", "Z", "a", "a.b", "a-b", "a_b", "model", "model2", "seed"]
VALUES = [0, 1, 1.0, -3, 2.5, 1e-05, 1e22, True, False, None, "", "adam", "yes", "010", "1:30", "2024-01-02"]
VALUES += ['it\'s "$HOME" `x`', "${args}", "a\nb", "é😀", [], [1, [2.0, "x"]], {}, {"b": None, "a": [1]}]
MACROS = ["args", "args_no_hyphens", "args_no_equals", "args_no_boolean_flags", "args_json"]
MACROS += ["args_append_hydra", "args_override_hydra", "env", "interpreter", "program"]
WORDS = [*(f"${{{macro}}}" for macro in MACROS), "x=${envvar:SPOT}/${envvar:SPOT}", "a=${b.c}", 8, 0.5, True]


def ask_engine(question, cases):
    command = [required("WBSWEEP_TEST_SWEEPS_PYTHON"), Path(__file__).with_name("engine.py"), question]
    done = subprocess.run(command, input=json.dumps(cases), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def some_parameters(rng, depth=0):
    def one():
        low = rng.randint(-3, 3)
        kinds = [
            lambda: {"value": rng.choice(VALUES)},
            lambda: {"values": rng.choices(VALUES, k=rng.randint(1, 3))},
            lambda: {"min": low, "max": low + rng.randint(1, 2)},
            lambda: {"distribution": "q_uniform", "min": low, "max": low + rng.randint(1, 6), "q": 3},
            lambda: {"distribution": "q_uniform", "min": low / 10, "max": low / 10 + 0.3, "q": 0.1},
            lambda: {"parameters": some_parameters(rng, depth + 1)},
        ]
        return rng.choice(kinds[: 6 if depth < 2 else 2])()

    return {name: one() for name in rng.sample(NAMES, rng.randint(1, 2 if depth else 4))}


@pytest.fixture
def stock_command(monkeypatch, tmp_path):
    """The words that `wandb agent` would run, caught as it starts the process."""
    from wandb import wandb_agent

    started = MagicMock()
    monkeypatch.setattr(wandb_agent, "AgentProcess", started)
    monkeypatch.chdir(tmp_path)
    for name in ("WANDB_RUN_ID", "WANDB_SWEEP_PARAM_PATH", "SPOT"):
        monkeypatch.setenv(name, "a b")
    agent = MagicMock(_function=None, _in_jupyter=False)

    def command(words, args):
        agent._sweep_command = list(words)
        wandb_agent.Agent._command_run(agent, {"run_id": "r", "program": "t.py", "args": args})
        return started.call_args.kwargs["command"]

    return command


def test_grids_and_commands_are_those_of_the_engine_and_the_agent(stock_command):
    rng = random.Random(0)
    configs = [
        {"method": "grid", "command": rng.sample(WORDS, 4), "parameters": some_parameters(rng)}
        for _ in range(80)
    ]
    texts = [rng.choice([json.dumps, lambda c: yaml.safe_dump(c, sort_keys=False)])(c) for c in configs]
    sweeps = [parse_sweep(text, "sweep.yaml") for text in texts]
    seeded = [apply_settings(sweep, Settings(seeds=2, seed_parameter="m")) for sweep in sweeps[:20]]
    uploads = [for_wandb(sweep) for sweep in seeded]
    grids = ask_engine("grid", [[config] for config in configs + uploads])
    for sweep, config, theirs in zip(sweeps + seeded, configs + configs[:20], grids, strict=True):
        ours = list(points(sweep, 0))
        assert trial_count(sweep) == len(theirs)
        assert json.dumps([{k: {"value": v} for k, v in params.items()} for params in ours]) == json.dumps(
            theirs
        )
        for params, args in rng.choices(list(zip(ours, theirs, strict=True)), k=3):
            words = expand_command(
                sweep.command, params, program="t.py", json_file="", output_dir="", environ={"SPOT": "a b"}
            )
            assert words == stock_command(config["command"], args)


def test_every_distribution_gives_the_engines_values():
    rng = random.Random(0)
    specs = [{"value": 3}, {"values": [5, 2, 0.5]}, {"min": 0, "max": 1.0}, {"min": -2, "max": 5}]
    specs.append({"values": [1, 2, 3, 4], "probabilities": [0.7, 0, 0.2, 0.1]})
    for name, keys in ARGUMENTS.items():
        low, high = (2, 300) if name.endswith("_values") else (-3, 5)
        specs.append({"distribution": name, **({"min": low, "max": high} if "min" in keys else {})})
        given = {"min": low, "max": high, "q": 0.25, "mu": -1, "sigma": 2, "a": 2, "b": 0.5}
        specs.append({"distribution": name, **{key: given[key] for key in keys}})
    sweep = parse_sweep(json.dumps({"method": "random", "parameters": dict(enumerate(specs))}), "sweep.yaml")
    shares = [rng.random() for _ in range(60)]
    uploaded = for_wandb(sweep)["parameters"].values()
    answers = ask_engine("quantiles", [[spec, shares] for spec in (*specs, *uploaded)])
    for parameter, theirs in zip(sweep.parameters * 2, answers, strict=True):
        assert [quantile(parameter, share) for share in shares] == pytest.approx(theirs, rel=1e-9), parameter
