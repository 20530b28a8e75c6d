"""What every target promises, through the installed command. The targets are the modules in beds/."""

import hashlib
import json
import os
import secrets
import stat
from pathlib import Path

import pytest

from tests.support.project import Project, wait_for
from tests.targets.bed import TARGETS, open_bed, read_processes

AWKWARD = 'it\'s "100%" $HOME `id` %j; a\\b, é *'

# Trials tell everything through their logs and metrics, as a job's folder may be on another machine.
TRAIN = """
import hashlib, json, os, sys, time
args = dict(word[2:].split("=", 1) for word in sys.argv[1:])
x = int(args["x"])
planted = os.environ.get("WANDB_API_KEY", "") + os.environ.get("PLANTED", "")
print("ran with", json.dumps([args, os.environ.get("NOTE")]))
print("digest", hashlib.sha256(planted.encode()).hexdigest(), flush=True)
with open("runs.txt", "a") as file:
    file.write("x")
if x < 0:
    sys.exit("x is below zero")
if x >= 100 and os.environ["WBSWEEP_ATTEMPT"] == "1":
    time.sleep(600)
with open(os.environ["WBSWEEP_METRICS"], "a") as file:
    print(json.dumps({"loss": x * os.path.getsize("runs.txt")}), file=file)
"""


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my 'own' \"repo\" 100%j")


@pytest.fixture(params=TARGETS)
def bed(request, project):
    return open_bed(request.param, project, request)


def by_x(status):
    return {trial["params"]["x"]: trial for trial in status["trials"]}


def log_of(project, trial):
    return project.run("logs", "--trial", trial["id"]).stdout


def files_under(*folders):
    paths = (path for folder in folders for path in folder.rglob("*"))
    return {path: path.read_bytes() for path in paths if path.is_file() and ".git" not in path.parts}


@pytest.mark.parametrize("controller", ["local", "wandb"])
def test_a_grid_on_two_jobs_runs_each_point_once(bed, project, wandb_server, monkeypatch, controller):
    if controller == "wandb":
        for name, value in wandb_server.env.items():
            monkeypatch.setenv(name, value)
    xs = [1, 2, -3, 4, 5, 6]
    commit = project.grid(script=TRAIN, parameters={"x": {"values": xs}, "text": {"value": AWKWARD}})
    bed.write_defaults(env={"NOTE": AWKWARD}, parallel=2)

    flags = "--num-machines", 2, "--controller", controller, "--wait", "--json"
    launched = project.run("-s", "sweep.yaml", "-d", "train.yaml", *flags, expect=1)

    launch, status = json.loads(launched.stdout)["launch"], project.status()
    trials = by_x(status)
    assert (status["launch"], status["commit"], len(status["trials"])) == (launch, commit, len(xs))
    assert {x: (trial["state"], trial["attempts"], trial["metric"]) for x, trial in trials.items()} == {
        x: ("done", 1, x) if x > 0 else ("failed", 1, None) for x in xs
    }
    assert trials[-3]["reason"] == "exit status"
    assert "x is below zero" in launched.stderr
    assert "x is below zero" in project.run("logs", "--failed").stdout
    (said,) = [
        line.partition("ran with")[2]
        for line in log_of(project, trials[4]).splitlines()
        if "ran with" in line
    ]
    assert json.loads(said) == [{"x": "4", "text": AWKWARD}, AWKWARD]
    assert len(set(filter(None, bed.job_ids(launch)))) == 2
    assert len(wandb_server.sweeps) == (controller == "wandb")
    bed.assert_nothing_is_left(launch)


def test_a_launch_survives_add_kill_stop_and_resume_and_leaks_no_secret(
    bed, project, wandb_server, monkeypatch
):
    secret, key = f"s3cret-{secrets.token_hex(8)}", wandb_server.key
    for name, value in {**wandb_server.env, "PLANTED": f"{secret} '$x\""}.items():
        monkeypatch.setenv(name, value)
    digest = hashlib.sha256((key + os.environ["PLANTED"]).encode()).hexdigest()
    project.grid([100, 200, 1, 2], script=TRAIN)
    bed.write_defaults(secrets=["PLANTED"], controller="local", grace=2)
    said = []

    def run(*args, **options):
        said.append(project.run(*args, **options).output)

    def files_with_a_secret():
        files = files_under(project.root.parent, Path.home())
        return [
            path for path, content in files.items() if secret.encode() in content or key.encode() in content
        ]

    run("-s", "sweep.yaml", "-d", "train.yaml", "--dry-run")
    run("-s", "sweep.yaml", "-d", "train.yaml", "--detach")
    launch = project.wait_for(running=1, pending=3)["launch"]
    run("add", "--num-machines", 1, "--detach")
    trials = by_x(project.wait_for(running=2, pending=2))
    for x in (100, 200):
        wait_for(lambda x=x: f"digest {digest}" in log_of(project, trials[x]))

    said += [bed.records(launch), *read_processes("cmdline").values()]
    for path in files_with_a_secret():
        assert not path.is_relative_to(project.root)
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, f"others may read {path}"

    bed.kill(bed.job_ids(launch)[0])
    wait_for(lambda: by_x(project.status())[100]["state"] != "running")
    run("resume", "--num-machines", 2, "--detach")
    trials = by_x(project.wait_for(done=3, running=1))
    assert (trials[100]["attempts"], trials[200]["attempts"], trials[200]["state"]) == (2, 1, "running")

    run("clean", launch, "--all", "--yes", expect=2)
    run("stop")
    assert by_x(project.status())[200]["state"] == "stopped"
    bed.assert_nothing_is_left(launch)

    run("resume", "--wait")
    # A second attempt finds what the first wrote, and so reports twice its x.
    metrics = {100: 200, 200: 400, 1: 1, 2: 2}
    assert {x: trial["metric"] for x, trial in by_x(project.status()).items()} == metrics
    bed.assert_nothing_is_left(launch)

    for command in (["status"], ["logs"], ["history", launch]):
        run(*command)
    assert files_with_a_secret() == []
    assert [text for text in said if secret in text or key in text] == []

    run("clean", launch, "--all", "--yes")
    assert list(project.root.parent.rglob("runs.txt")) == []
    assert {x: trial["metric"] for x, trial in by_x(project.status()).items()} == metrics


def test_doctor_and_a_dry_run_change_nothing(bed, project):
    project.grid()
    before = files_under(project.root)

    project.run("doctor", "-d", "train.yaml")
    preview = project.json("-s", "sweep.yaml", "-d", "train.yaml", "--num-machines", 2, "--dry-run")

    assert preview["submissions"]
    assert all(text.strip() for text in preview["submissions"])
    assert files_under(project.root) == before
    assert bed.left_behind(preview["launch"]) == []
