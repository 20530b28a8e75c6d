import dataclasses
import math
import os
from pathlib import Path

import pytest

from tests.support.wandb_sweeps import Run
from wbsweep.controllers.wandb import sweeps
from wbsweep.controllers.wandb.account import Account
from wbsweep.errors import Refusal, WbsweepError

GRID = {"method": "grid", "parameters": {"lr": {"values": [1e-05, "010", "no"]}}}


@pytest.fixture
def account(wandb_server, project, monkeypatch):
    monkeypatch.chdir(project.root)
    return Account(wandb_server.url, wandb_server.key, None, "a test")


def test_where_runs_go(account, monkeypatch):
    assert sweeps.destination(account, None, None) == ("tester", "repo")
    monkeypatch.setenv("WANDB_ENTITY", "team")
    monkeypatch.setenv("WANDB_PROJECT", "theirs")
    assert sweeps.destination(account, None, None) == ("team", "theirs")
    assert sweeps.destination(account, "me", "mine") == ("me", "mine")
    with pytest.raises(Refusal, match="name of a project"):
        sweeps.destination(account, "me", "a/b")


def test_a_bad_key_or_server_is_refused_plainly(account, wandb_server, monkeypatch):
    with pytest.raises(Refusal, match=r"refused the login from a test.\n.*--offline"):
        sweeps.destination(dataclasses.replace(account, key="b" * 40), None, None)
    monkeypatch.setenv("WANDB_HTTP_TIMEOUT", "0.1")
    wandb_server.fail("stall", times=math.inf)
    with pytest.raises(Refusal, match=r"cannot be reached.*timed out.*\n.*--offline"):
        sweeps.destination(account, None, None)


def test_doctor(wandb_server, monkeypatch):
    assert sweeps.diagnose("default")[0]
    monkeypatch.setenv("WANDB_BASE_URL", wandb_server.url)
    assert sweeps.diagnose(wandb_server.key) == (True, f"tester at {wandb_server.url}, by --wandb-key", "")
    ok, _, mend = sweeps.diagnose("b" * 40)
    assert not ok
    assert "wandb login" in mend


def test_the_life_of_a_sweep_leaves_no_trace_here(account, wandb_server, capfd, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "disabled")
    Path("wandb.py").write_text("raise SystemExit('a file of the user')")
    wandb_server.warnings = ["'bogus' was unexpected"]
    before = dict(os.environ)
    made = sweeps.create_sweep(account, GRID, "team", "my project")
    sweep = wandb_server.sweep
    assert (made.path, made.warnings) == (sweep.path, ("'bogus' was unexpected",))
    assert made.url == f"{wandb_server.url}/team/my%20project/sweeps/{sweep.id}"
    assert sweep.config == GRID
    for change, state in [(sweeps.stop_sweep, "FINISHED")] * 2 + [(sweeps.resume_sweep, "RUNNING")]:
        change(account, made.path)
        assert sweep.state == state
    assert dict(os.environ) == before
    assert capfd.readouterr() == ("", "")
    assert sorted(os.listdir()) == [".git", "wandb.py"]
    assert not [
        file
        for file in Path.home().rglob("*")
        if file.is_file() and account.key.encode() in file.read_bytes()
    ]


def test_creation_rides_out_a_hiccup_and_reports_an_outage(account, wandb_server):
    wandb_server.fail(503, "UpsertSweep", times=2)
    assert sweeps.create_sweep(account, GRID, "team", "tests").path == wandb_server.sweep.path
    wandb_server.fail(500, "UpsertSweep", times=math.inf)
    with pytest.raises(WbsweepError, match=r"did not create the sweep in team/tests: .*(500|on purpose)"):
        sweeps.create_sweep(account, GRID, "team", "tests")


def test_runs_are_read_a_page_at_a_time(account, wandb_server):
    sweep = wandb_server.add_sweep(GRID)
    for number in range(1100):
        config, summary = {"x": {"value": number}}, {"loss": number / 2}
        run = Run(
            f"r{number}", "tester", "tests", sweep.id if number else "other", "finished", config, summary
        )
        wandb_server.runs[run.id] = run
    runs = sweeps.server_runs(account, sweep.path)
    assert len(runs) == 1099
    assert runs[-1] == sweeps.ServerRun("r1099", "finished", {"x": 1099}, {"loss": 549.5})
    assert len(wandb_server.asked("Runs")) == 3
    assert len(wandb_server.requests) < 10
