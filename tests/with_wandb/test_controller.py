"""Launches whose trials come from a sweep on the (stand-in) W&B server."""

import json
import math
from pathlib import Path

import pytest

from tests.support.project import TRAIN, wait_for
from tests.support.wandb_fixtures import WANDB_TRAIN
from tests.support.wandb_proxy import HOST, Proxy, make_certificate
from tests.support.wandb_server import WandbServer

pytestmark = pytest.mark.usefixtures("server")

HYPERBAND = {"early_terminate": {"type": "hyperband", "min_iter": 1}}
# At x=1 it waits until the file named by GATE exists.
GATED = (
    TRAIN
    + """
import time
while args["x"] == "1" and not os.path.exists(os.environ["GATE"]):
    time.sleep(0.05)
"""
)


def outcomes(status):
    return sorted((trial["params"]["x"], trial["state"], trial["attempts"]) for trial in status["trials"])


def test_an_unmodified_script_runs_each_point_once_and_the_key_is_nowhere(project, server, monkeypatch):
    monkeypatch.delenv("WANDB_API_KEY")
    commit = project.grid(script=WANDB_TRAIN + "import os; print(os.environ)", entity="team", project="lab")
    done = project.run("-s", "sweep.yaml", "--parallel", 2, "--wandb-key", server.key)
    status = project.status("--wandb-key", server.key)

    assert f"/team/lab/sweeps/{server.sweep.id}" in done.output
    assert status["wandb"]["server"] == {"runs": 3, "missing": [], "doubled": []}
    ours = {trial["id"]: (trial["params"], trial["metric"]) for trial in status["trials"]}
    assert ours == {run.id: (run.params, run.summary["loss"]) for run in server.runs.values()}
    assert sorted(metric for _, metric in ours.values()) == [1, 4, 9]
    for run in server.runs.values():
        assert (run.state, run.sweep, run.fields["commit"]) == ("finished", server.sweep.id, commit)
    files = [file for top in (project.root, Path.home()) for file in top.rglob("*") if file.is_file()]
    assert [file for file in files if server.key.encode() in file.read_bytes()] == []
    assert server.key not in done.output + json.dumps(status)


def test_stop_ends_one_trial_and_exit_ends_the_job(project, server, gate):
    project.grid(xs=[1, 2], script=GATED.replace('args["x"] == "1"', "True"))
    with project.start("-s", "sweep.yaml") as launcher:
        server.send("stop", wait_for(lambda: server.runs and next(iter(server.runs))))
        server.send("exit", wait_for(lambda: server.sweep.handed_out[1:])[0].id)
        launcher.communicate()
    before = project.status()
    assert outcomes(before) == [(1, "stopped", 1), (2, "stopped", 1)]

    gate.touch()
    project.run("resume")
    after = project.status()
    assert outcomes(after) == [(1, "done", 2), (2, "done", 2)]
    assert {trial["id"] for trial in after["trials"]} == server.runs.keys()


def test_a_trial_that_hyperband_stops_is_pruned_although_it_heard_first(project, server, gate):
    project.grid(xs=[1], script=GATED + "raise KeyboardInterrupt", **HYPERBAND)
    with project.start("-s", "sweep.yaml") as launcher:
        server.send("stop", wait_for(lambda: server.runs and next(iter(server.runs))))
        gate.touch()
        launcher.communicate()
    assert launcher.returncode == 0
    assert outcomes(project.status()) == [(1, "pruned", 1)]


def test_a_run_that_the_server_requeues_keeps_its_id_and_folder(project, server, gate):
    script = GATED + 'sys.exit(args["x"] == "2" and os.environ["WBSWEEP_ATTEMPT"] == "1")'
    project.grid(xs=[2, 1, 3], script=script)
    with project.start("-s", "sweep.yaml") as launcher:
        wait_for(lambda: len(server.runs) == 2)
        for run in list(server.runs):  # the second will be done by then, and must not run again
            server.send("resume", run)
        gate.touch()
        launcher.communicate()
    assert outcomes(project.status()) == [(1, "done", 1), (2, "done", 2), (3, "done", 1)]


def test_a_troubled_server_does_not_disturb_the_trials(project, server, gate):
    project.grid(script=GATED)
    server.fail(429, "CreateAgent", retry_after=1)
    with project.start("-s", "sweep.yaml", env={"WANDB_HTTP_TIMEOUT": "3"}) as launcher:
        wait_for(lambda: server.runs)
        server.fail("stall", "Heartbeat")
        server.fail(500, "Heartbeat", times=2)
        wait_for(lambda: len(server.asked("Heartbeat")) > 1)
        gate.touch()
        launcher.communicate()
    assert launcher.returncode == 0
    assert outcomes(project.status()) == [(1, "done", 1), (2, "done", 1), (3, "done", 1)]


def test_doubled_skipped_and_lost_points_are_named_and_each_runs_once(project, server):
    project.grid(xs=[1, 2, 3, 4], script=WANDB_TRAIN)
    server.fail("lose", "Heartbeat")
    server.doubled.add(1)
    server.skipped.add(2)
    project.run("-s", "sweep.yaml", expect=1)
    status = project.status()
    assert outcomes(status) == [(1, "pending", 0), (2, "done", 1), (3, "pending", 0), (4, "done", 1)]
    assert status["wandb"]["server"] == {"runs": 4, "missing": [{"x": 3}], "doubled": [{"x": 2}]}

    project.run("resume")
    status = project.status()
    assert outcomes(status) == [(x, "done", 1) for x in (1, 2, 3, 4)]
    assert status["wandb"]["server"]["missing"] == []
    finished = [run for run in server.runs.values() if run.state == "finished"]
    assert sorted((run.params["x"], run.sweep) for run in finished) == [
        (x, server.sweep.id) for x in (1, 2, 3, 4)
    ]


def test_stop_stops_the_sweep_and_resume_resumes_the_run(project, server, gate):
    script = """
        import os, signal, sys, time, wandb
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
        with wandb.init() as run:
            run.log({"loss": 1, "resumed": int(run.resumed)})
            open("logged", "w")
            while not os.path.exists(os.environ["GATE"]):
                time.sleep(0.05)
    """
    project.grid(script=script, method="random", run_cap=2)
    project.launch("--detach")
    wait_for(lambda: list(project.root.glob(".wbsweep/*/trials/*/work/logged")))
    project.run("stop")
    (first,) = server.runs.values()
    assert len(first.history) == 1  # wandb had time to send what it held back
    assert first.state != "running"
    assert server.sweep.state == "FINISHED"
    project.run("stop")

    gate.touch()
    project.run("resume")
    assert [(row["_step"], row["resumed"]) for row in first.history] == [(0, 0), (1, 1)]
    assert [run.state for run in server.runs.values()] == ["finished"] * 2
    assert project.status()["counts"]["done"] == 2


def test_a_deleted_sweep_lets_the_running_trial_finish(project, server, gate):
    project.grid(script=GATED)
    with project.start("-s", "sweep.yaml") as launcher:
        wait_for(lambda: server.runs)
        server.delete_sweep()
        gate.touch()
        output = "".join(launcher.communicate())
    assert launcher.returncode == 1
    assert "The sweep was deleted" in output
    assert outcomes(project.status()) == [(1, "done", 1), (2, "pending", 0), (3, "pending", 0)]


@pytest.mark.parametrize("search", [{"method": "bayes", "run_cap": 5}, HYPERBAND])
def test_the_server_is_not_left_to_search_blind(project, server, search):
    project.grid(**search)
    done = project.run("-s", "sweep.yaml", "--controller", "wandb", expect=1)
    assert "did not log 'loss' to W&B" in done.output
    assert "--controller local" in done.output
    assert len(server.runs) == 1


def test_a_summarised_metric_counts_and_one_silent_trial_is_no_alarm(project):
    script = """
        import sys, wandb
        if "--x=2" not in sys.argv:
            with wandb.init() as run:
                run.define_metric("loss", summary="min")
                for loss in (3, 1, 2):
                    run.log({"loss": loss})
    """
    project.grid(script=script, metric={"name": "loss.min"}, **HYPERBAND)
    project.launch()
    assert [trial["metric"] for trial in project.status()["trials"]] == [1, None, 1]


def test_a_bad_key_or_a_dead_server_changes_nothing(project, server):
    project.grid()
    assert "refused the login" in project.run("-s", "sweep.yaml", "--wandb-key", "b" * 40, expect=2).output
    server.fail("drop", times=math.inf)
    assert "--offline" in project.run("-s", "sweep.yaml", expect=2).output
    assert project.git("status", "--porcelain", "--ignored") == ""


def test_a_job_that_is_turned_away_says_so_and_resume_goes_on(project, server):
    project.grid()
    server.fail(401, "CreateAgent")
    assert "refused the key" in project.run("-s", "sweep.yaml", expect=1).output
    project.run("resume")
    assert project.status()["counts"]["done"] == 3


def test_a_whole_launch_behind_a_proxy_with_a_private_certificate(project, tmp_path):
    project.grid(xs=[1], script=WANDB_TRAIN)
    certificate = make_certificate(tmp_path)
    with WandbServer(certificate) as server, Proxy(server) as proxy:
        env = {"HTTPS_PROXY": f"http://{proxy.address}", "SSL_CERT_FILE": certificate, "NO_PROXY": ""}
        project.launch(env={**server.env, **env, "no_proxy": "", "WANDB_BASE_URL": f"https://{HOST}"})
    assert [run.state for run in server.runs.values()] == ["finished"]
