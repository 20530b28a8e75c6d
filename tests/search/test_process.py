"""The controller process, with the test playing the agents: what no single machine's launch can show."""

import json
import signal
import subprocess
import sys
import threading
import time

import pytest

from tests.support.project import wait_for
from wbsweep.agent.journal import Journal
from wbsweep.agent.layout import LaunchPaths
from wbsweep.agent.ledger import Ledger
from wbsweep.config.sweep_file import parse_sweep
from wbsweep.controllers.local import lease
from wbsweep.controllers.local.outcomes import Outcomes
from wbsweep.controllers.local.planners import BayesPlanner

SWEEP = {
    "program": "train.py",
    "method": "bayes",
    "metric": {"name": "loss"},
    "parameters": {"x": {"min": 0.0, "max": 1.0}},
}


class Stage:
    def __init__(self, root):
        self.root, self.paths, self.processes = root, LaunchPaths(str(root)), []
        self.ledger = Ledger(self.paths)
        self.record = Journal(f"{self.paths.journals}/a.jsonl").append
        self.order = Journal(f"{self.paths.orders}/0.jsonl").append

    def launch(self, settings=None, **sweep):
        launch = {"sweep_file": "sweep.yaml", "sweep_text": json.dumps({**SWEEP, **sweep})}
        launch["settings"] = {"seed": 1, **(settings or {})}
        launch |= {"command": [], "links": {}, "checkout": ""}
        (self.root / "launch.json").write_text(json.dumps(launch))

    def start(self):
        self.processes.append(
            subprocess.Popen([sys.executable, "-m", "wbsweep.controllers.local", self.root, "j"])
        )
        return self.processes[-1]

    def hello(self, slots, **more):
        agent = {"agent": "a", "job": "j", "host": "h", "slots": slots}
        self.record({"event": "hello", **agent, "time": time.time(), **more})

    def finish(self, trial, loss, seconds=1, steps=1):
        attempt, reading = {"trial": trial, "attempt": 1}, {"metrics": {"loss": loss}, "steps": steps}
        self.record({"event": "start", **attempt, "agent": "a", "time": 0})
        self.record({"event": "end", **attempt, "reason": "done", "time": seconds, "reading": reading})

    def read(self):
        self.ledger.refresh()
        return self.ledger

    def planned(self, count):
        wait_for(lambda: len(self.read().trials) >= count)
        return list(self.ledger.trials)


@pytest.fixture
def stage(tmp_path):
    stage = Stage(tmp_path)
    yield stage
    for process in stage.processes:
        process.kill()
        process.wait()


@pytest.mark.parametrize("method", ["bayes", "random"])
def test_waiting_controllers_take_over_in_turn_and_carry_the_plan_on(stage, method):
    stage.launch(method=method)
    stage.hello(slots=2)
    ahead = 2 if method == "bayes" else 4
    holder = stage.start()
    for done, ending in enumerate([signal.SIGKILL, signal.SIGTERM]):
        trials = stage.planned(ahead + done)
        waiting = stage.start()
        holder.send_signal(ending)
        holder.wait()
        stage.finish(trials[done], 1.0)
        holder = waiting
    stage.planned(ahead + 2)
    stage.order({"event": "stop", "jobs": ["j"]})
    stage.record({"event": "bye", "agent": "a"})
    assert holder.wait() == 0
    assert len({trial.params["x"] for trial in stage.read().trials.values()}) == ahead + 2


def test_a_holder_on_another_host_is_replaced_only_after_its_silence(stage, monkeypatch):
    monkeypatch.setattr(lease, "SILENCE_S", 1)
    far = Journal(f"{stage.paths.orders}/controller-000001.jsonl")
    far.append({"event": "lease", "locked_on": "elsewhere"})
    beats_left = [5]

    def beat_instead(seconds):
        if beats_left[0]:
            beats_left[0] -= 1
            far.append({"event": "beat"})
        threading.Event().wait(0.3)

    with monkeypatch.context() as patch:
        patch.setattr(lease.time, "sleep", beat_instead)
        patch.setattr(lease, "_beat", lambda lease: None)
        with lease.hold(stage.paths.orders):
            assert beats_left == [0]
    with pytest.raises(lease.LeaseLost):
        lease.Lease(stage.paths.orders, 1).order([{"event": "seal"}])
    assert not stage.read().sealed


def test_two_controllers_that_both_write_stay_within_run_cap(stage):
    sweep = parse_sweep(json.dumps({**SWEEP, "run_cap": 3}), "sweep.yaml")
    for seed in (1, 2):
        planner = BayesPlanner(sweep, seed, stage.paths, Outcomes(sweep, "last"))
        for orders in planner.plan(Ledger(stage.paths), vacancies=5):
            for event in orders:
                stage.order(event)
    assert len(stage.read().trials) == 3


def test_reused_trials_inform_the_search(stage):
    stage.launch({"reduce": "best"}, run_cap=9, metric={"name": "loss", "goal": "maximize"})
    for x in (0.0, 0.1, 0.2, 0.4, 0.5, 0.7, 0.9, 1.0):
        reading = {"metrics": {"loss": x}, "best": -((x - 0.3) ** 2)}
        stage.order(
            {"event": "reuse", "trial": str(x), "params": {"x": x}, "origin": "o", "reading": reading}
        )
    stage.hello(slots=4)
    stage.start()
    wait_for(lambda: stage.read().sealed)
    assert [t.params["x"] for t in stage.ledger.trials.values() if not t.origin] == [
        pytest.approx(0.3, abs=0.05)
    ]


@pytest.mark.parametrize(("version", "is_blind"), [("0.22.3", True), ("0.31.0", False)])
def test_early_stopping_ends_when_an_old_wandb_holds_values_back(stage, version, is_blind):
    stage.launch(run_cap=5, early_terminate={"type": "hyperband", "min_iter": 2})
    (stage.root / "environments").mkdir()
    (stage.root / "environments/p.txt").write_text(f"numpy==2.0\nwandb=={version}\n")
    stage.hello(slots=1, python="3.11", packages="p.txt")
    controller = stage.start()
    for index in range(3 if is_blind else 5):
        stage.finish(stage.planned(index + 1)[index], 1.0, seconds=600, steps=20)
    assert controller.wait() == 0
    assert (f"wandb {version} holds logged values back" in stage.read().controller_trouble) == is_blind


def test_a_controller_that_cannot_work_closes_the_plan_and_says_why(stage):
    stage.launch(method="guess")
    assert stage.start().wait() != 0
    assert "`method` must be" in stage.read().controller_trouble


def test_a_controller_that_keeps_dying_neither_holds_the_agents_nor_ends_the_launch(stage):
    for _ in range(2):
        assert stage.start().wait() != 0  # it cannot read launch.json
    assert stage.read().controller_beats == 0
    stage.launch()
    stage.hello(slots=1)
    stage.start()
    assert stage.planned(1)
