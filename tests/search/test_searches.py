"""Searches under the local controller, through the command."""

import json
import os
import signal

from tests.support.project import TRAIN, wait_for
from tests.targets.bed import processes_of

X = {"x": {"min": -1.0, "max": 3.0}}
LOG = """
import json, os, sys, time
args = dict(word[2:].split("=", 1) for word in sys.argv[1:])
x = float(args["x"])
def log(**values):
    with open(os.environ["WBSWEEP_METRICS"], "a") as file:
        print(json.dumps(values), file=file)
"""


def params(status, *states):
    return [trial["params"] for trial in status["trials"] if trial["state"] in states]


def done_at_least(project, count):
    return wait_for(lambda: (status := project.status())["counts"]["done"] >= count and status)


def controllers(launch):
    return [pid for pid, line in processes_of(launch).items() if "wbsweep.controllers.local" in line]


def test_bayes_closes_in_on_the_best_past_crashes_and_nan(project):
    script = LOG + "assert x > -0.7\nlog(loss=float('nan') if x > 2 else (x - 0.5) ** 2)"
    project.grid(script=script, method="bayes", parameters=X, run_cap=24)
    project.launch("--seed", 1, expect=1)
    status = project.status()
    xs = [each["x"] for each in params(status, "done", "failed")]
    assert len(set(xs)) == len(status["trials"]) == 24
    assert min(xs) < -0.7
    assert max(xs) > 2
    assert sum(abs(x - 0.5) < 0.05 for x in xs) >= 8


def test_parallel_jobs_use_up_a_finite_space_once_with_every_seed(project):
    space = {"x": {"min": 1, "max": 4}, "act": {"values": ["relu", "gelu"]}}
    project.grid(method="bayes", parameters=space, exclude=[{"x": 2, "act": "gelu"}])
    launch = project.launch("--num-machines", 2, "--parallel", 2, "--seeds", 2)
    status = project.status()
    assert len({json.dumps(each) for each in params(status, "done")}) == len(status["trials"]) == 7 * 2
    assert not controllers(launch)


def test_bayes_outlives_its_launcher_and_controller_and_resumes(project):
    gate = project.root.parent / "gate"
    gate.mkdir()
    # Each trial takes the next ticket, and waits until that many are allowed.
    script = (
        LOG
        + f"""
open(f"{gate}/ticket-" + os.environ["WBSWEEP_TRIAL"], "w").close()
ticket = sum(name.startswith("ticket") for name in os.listdir("{gate}"))
while not any(name.isdigit() and int(name) >= ticket for name in os.listdir("{gate}")):
    time.sleep(0.05)
log(loss=x * x)
"""
    )
    project.grid(script=script, method="bayes", parameters=X, run_cap=12)
    project.left_running = True
    (gate / "3").touch()
    with project.start("-s", "sweep.yaml") as launcher:
        wait_for(lambda: len(list(gate.glob("ticket*"))) == 4)
        launcher.kill()
    (controller,) = controllers(project.status()["launch"])
    os.kill(controller, signal.SIGKILL)
    (gate / "7").touch()
    project.wait_for(done=7, running=1)
    project.run("stop")
    wait_for(lambda: not controllers(project.status()["launch"]))
    (gate / "99").touch()
    project.run("resume")
    status = project.status()
    assert len({each["x"] for each in params(status, "done")}) == len(status["trials"]) == 12


def test_the_target_ends_a_search_only_when_the_mean_over_seeds_meets_it(project):
    # x=2 has one lucky seed, and x=3 one that fails.
    script = (
        LOG
        + """
assert (x, args["z"]) != (3, "1")
log(score={1: 0.1, 2: 1.0 - float(args["z"]), 3: 1.0, 4: 0.95}.get(x) or 0.0)
time.sleep(0.5 * (x > 4))
"""
    )
    project.grid(range(1, 40), script, metric={"name": "score", "goal": "maximize", "target": 0.9})
    output = project.run("-s", "sweep.yaml", "--seeds", 2, "--seed-parameter", "z", expect=1).output
    assert "score reached its target of 0.9" in output
    xs = [each["x"] for each in params(project.status(), "done")]
    assert xs.count(4) == 2
    assert len(xs) < 30


def test_an_endless_search_ends_with_its_time_budget(project):
    project.grid(script=TRAIN + "import time; time.sleep(0.2)", method="random", parameters=X)
    assert "time budget is spent" in project.run("-s", "sweep.yaml", "--time-budget", "5s").output
    counts = project.status()["counts"]
    assert counts["running"] == 0
    assert 1 <= counts["done"] < 60


def test_an_endless_search_draws_what_a_capped_one_does_across_stop_and_resume(project):
    project.grid(script=TRAIN + "import time; time.sleep(0.1)", method="random", parameters=X)
    launch = project.launch("--seed", 5, "--detach")
    done_at_least(project, 3)
    project.run("stop")
    wait_for(lambda: not controllers(launch))
    before = project.status()["counts"]["done"]
    project.run("resume", "--detach")
    drawn = params(done_at_least(project, before + 5), "done", "running", "pending")
    project.run("stop")
    project.launch("--seed", 5, "--count", 5)
    assert [each in drawn for each in params(project.status(), "done")] == [True] * 5
    assert len({each["x"] for each in drawn}) == len(drawn)


def test_hyperband_stops_the_bad_trials_of_an_unmodified_wandb_script(project):
    script = """
        import time
        import wandb
        with wandb.init(config={"x": 0}) as run:
            for epoch in range(1, 200 if run.config.x > 1 else 9):
                wandb.log({"loss": run.config.x + 1 / epoch})
                time.sleep(0.5)
    """
    project.grid([1, 5, 0, 7], script, early_terminate={"type": "hyperband", "min_iter": 2, "eta": 3})
    output = project.run("-s", "sweep.yaml").output
    status = project.status()
    assert params(status, "done") == [{"x": 1}, {"x": 0}]
    assert params(status, "pruned") == [{"x": 5}, {"x": 7}]
    assert "by early stopping" in output


def test_a_search_that_cannot_see_its_metric_stops_and_says_so(project):
    project.grid(method="bayes", parameters=X, metric={"name": "val_loss"})
    output = " ".join(project.run("-s", "sweep.yaml", expect=1).output.split())
    assert "without logging 'val_loss'" in output
    assert "They logged: loss." in output
    assert len(project.status()["trials"]) == 3
