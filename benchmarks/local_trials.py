"""Many short trials on this machine, two at a time, beside the other ways to run them."""

import sys
from functools import partial

from benchmarks.harness import Row, assert_done, medians, run, scratch_project

EMPTY = "pass\n"
SHORT = """
import argparse, torch, wandb
parser = argparse.ArgumentParser()
parser.add_argument("--x", type=int)
with wandb.init(mode="offline") as run:
    loss = torch.nn.Linear(8, 1)(torch.rand(16, 8)).square().mean()
    loss.backward()
    run.log({"loss": loss.item()})
"""
OPTUNA = """
import multiprocessing, subprocess, sys, tempfile
import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage

count, kind, path = int(sys.argv[1]), sys.argv[2], tempfile.mkdtemp(dir=".") + "/journal"
optuna.logging.set_verbosity(optuna.logging.ERROR)

def objective(trial):
    subprocess.run([sys.executable, "train.py", f"--x={trial.suggest_int('x', 0, count - 1)}"], check=True)
    return 0

def study():
    storage, samplers = JournalStorage(JournalFileBackend(path)), optuna.samplers
    sampler = samplers.GridSampler({"x": range(count)}) if kind == "grid" else samplers.RandomSampler()
    return optuna.create_study(study_name="s", storage=storage, sampler=sampler, load_if_exists=True)

workers = [multiprocessing.Process(target=lambda: study().optimize(objective, count // 2)) for _ in range(2)]
study()
[worker.start() for worker in workers]
[worker.join() for worker in workers]
assert len(study().get_trials(states=[optuna.trial.TrialState.COMPLETE])) >= count - 1  # a grid stops itself
"""
# Hydra calls a function, so to run the same script that function starts it, as Optuna's objective does.
HYDRA = """
import subprocess, sys
import hydra

@hydra.main(config_path=None, version_base=None)
def main(config):
    script = hydra.utils.to_absolute_path("train.py")
    subprocess.run([sys.executable, script, f"--x={config.x}"], check=True)
    print("trial done")

if __name__ == "__main__":
    main()
"""


def rows(scale=1):
    count = 2 * max(round(500 * scale), 1)
    samplers = (partial(_optuna, kind=kind) for kind in ("grid", "random"))
    ours, xargs, grid, random = _race(count, EMPTY, [], _xargs, *samplers, repeats=5)
    yield Row(f"{count:,} empty trials", "`xargs -P2`", ours, xargs, 1.15)
    yield Row(f"{count:,} empty trials", "Optuna with a journal, same grid", ours, grid, 1 / 2)
    yield Row(f"{count:,} empty trials", "Optuna with a journal, random points", ours, random, None)
    count = 2 * max(round(50 * scale), 1)
    yield Row(
        f"{count} empty trials", "Hydra multirun, joblib", *_race(count, EMPTY, [], _hydra, repeats=5), 1 / 8
    )
    warm = _race(count, SHORT, ["--preload", "torch", "wandb"], _xargs, repeats=1)
    yield Row(f"{count} short torch and wandb trials, warm", "`xargs -P2`", *warm, 1 / 8)


def _race(count, script, flags, *peers, repeats):
    with scratch_project() as project:
        project.write({"with_optuna.py": OPTUNA, "with_hydra.py": HYDRA})
        project.grid(range(count), script)
        seconds = medians(
            lambda: project.run("-s", "sweep.yaml", "--parallel", 2, "--python", sys.executable, *flags),
            *(lambda peer=peer: peer(project.root, count) for peer in peers),
            repeats=repeats,
        )
        assert_done(project, count)
    return seconds


def _xargs(folder, count):
    """It exits with 0 only if every command did."""
    arguments = "".join(f"--x={x}\n" for x in range(count))
    run("xargs", "-P2", "-n1", sys.executable, "train.py", input=arguments, cwd=folder)


def _optuna(folder, count, kind):
    run(sys.executable, "with_optuna.py", count, kind, cwd=folder)


def _hydra(folder, count):
    launcher = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
    output = run(sys.executable, "with_hydra.py", "-m", f"+x=range({count})", *launcher, cwd=folder)
    assert output.count("trial done") == count
