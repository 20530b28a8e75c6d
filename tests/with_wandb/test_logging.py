"""An unmodified W&B script under the local controller: online, offline, and uploaded later."""

import math

import pytest

from tests.support.project import wait_for
from tests.support.wandb_fixtures import WANDB_TRAIN

# Logs two rows, waits until the file named by GATE exists, and logs a third.
GATED = """
    import os, time, wandb
    with wandb.init() as run:
        run.log({"loss": 3})
        run.log({"loss": 2})
        while not os.path.exists(os.environ["GATE"]):
            time.sleep(0.05)
        run.log({"loss": 1})
"""


def losses(run):
    return [row["loss"] for row in run.history]


def metrics(project):
    return sorted(trial["metric"] for trial in project.status()["trials"])


def test_with_a_key_trials_log_online_in_a_group(project, wandb_server):
    project.grid(xs=[1, 2], script=WANDB_TRAIN)
    launch = project.launch("--controller", "local", "--parallel", 2, env=wandb_server.env)
    runs = [
        (run.project, run.fields["groupName"], run.params, run.summary["loss"])
        for run in wandb_server.runs.values()
    ]
    assert sorted(runs, key=str) == [("repo", launch, {"x": 1}, 1), ("repo", launch, {"x": 2}, 4)]
    assert metrics(project) == [1, 4]
    assert wandb_server.sweeps == {}
    assert project.json("sync", env=wandb_server.env)["uploaded"] == 0


def test_offline_runs_are_found_wherever_they_are_and_uploaded_once(project, wandb_server):
    script = """
        import os, sys, wandb
        place = {"--x=1": None, "--x=2": "logs/deep", "--x=3": os.environ["WBSWEEP_OUTPUT_DIR"]}[sys.argv[1]]
        os.makedirs(place or ".", exist_ok=True)
        with wandb.init(dir=place, config={"x": -1}) as run:
            run.log({"loss": 100, "page": wandb.Html("<p>")})
            run.log({"loss": run.config.x ** 2})
    """
    project.grid(script=script)
    launch = project.launch("--offline", "--parallel", 2, env=wandb_server.env)
    assert metrics(project) == [1, 4, 9]
    assert wandb_server.requests == []
    assert "wandb login" in project.run("sync", expect=2).output

    wandb_server.fail(400, "UpsertBucket", times=math.inf)
    assert "Not uploaded: 3 trials" in project.run("sync", env=wandb_server.env, expect=1).output
    wandb_server.heal()
    assert project.json("sync", env=wandb_server.env) == {"launch": launch, "uploaded": 3, "failed": {}}
    runs = sorted(wandb_server.runs.values(), key=losses)
    assert [(run.params["x"], losses(run)) for run in runs] == [(x, [100, x**2]) for x in (1, 2, 3)]
    assert {(run.state, run.project, run.fields["groupName"]) for run in runs} == {
        ("finished", "repo", launch)
    }
    sent = [name for request in wandb_server.asked("CreateRunFiles") for name in request.variables["files"]]
    assert sum(name.endswith(".html") for name in sent) == 3

    wandb_server.requests.clear()
    assert "no offline run that is not uploaded" in project.run("sync", env=wandb_server.env).output
    assert wandb_server.asked("UpsertBucket") == []
    wandb_server.runs.clear()
    project.run("sync", "--entity", "team", "--project", "other", env=wandb_server.env)
    assert [(run.entity, run.project) for run in wandb_server.runs.values()] == [("team", "other")] * 3


@pytest.fixture
def running(project, gate):
    """The id of a launch whose one trial waits at the gate."""
    project.grid(xs=[1], script=GATED)
    launch = project.launch("--detach")
    wait_for(lambda: project.status()["trials"][0]["metrics"] == {"loss": 2})
    return launch


def test_watch_shows_a_trial_while_it_runs(project, wandb_server, running, gate):
    with project.start("sync", "--watch", "--every", 1, env=wandb_server.env) as watcher:
        try:
            assert "Uploaded 1 run" in watcher.stdout.readline()
            (run,) = wandb_server.runs.values()
            assert (run.state, losses(run)) == ("running", [3, 2])
            assert "another `wbsweep sync`" in project.run("sync", env=wandb_server.env, expect=2).output
        finally:
            gate.touch()
        watcher.communicate()
    assert watcher.returncode == 0
    assert (run.state, losses(run)) == ("finished", [3, 2, 1])


def test_all_attempts_are_uploaded_although_one_is_torn(project, wandb_server, running, gate):
    project.run("stop")
    (first,) = project.root.glob(f".wbsweep/{running}/trials/*/wandb/offline-run-*/*.wandb")
    with open(first, "ab") as file:
        file.write(b"\x01\x02\x03\x04\xff\x00\x01half a record")
    gate.touch()
    project.run("resume")
    assert project.json("sync", env=wandb_server.env)["uploaded"] == 2
    (run,) = wandb_server.runs.values()
    assert (run.state, losses(run)) == ("finished", [3, 2, 3, 2, 1])
