"""From the sweep file to the summary."""

import os
import pty
import select
import signal
import subprocess
import sys

import pytest
import yaml

from tests.support.trials import by_x, files_under


def test_a_grid_runs_each_point_once_and_is_recorded(project):
    parameters = {"x": {"values": [3, 1, 2]}, "epochs": {"value": 5}}
    commit = project.grid(name="lr-scan", parameters=parameters)
    shown = project.run("-s", "sweep.yaml", "--num-machines", 2).stdout
    for expected in ("grid, 3 trials", commit[:10], "no W&B key", "python train.py --epochs=5 --x=3"):
        assert expected in shown
    assert "first launch of lr-scan" in shown
    assert "loss 1 at x=1" in shown

    [results] = project.root.glob("sweep_history/*.results.jsonl")
    written = results.stat().st_mtime_ns
    status = project.status()
    assert results.stat().st_mtime_ns == written
    assert (status["commit"], status["counts"]["done"]) == (commit, 3)
    assert by_x(status, "metric") == {1: 1, 2: 4, 3: 9}
    for trial in status["trials"]:
        ran = project.trial_folder(status["launch"], trial["id"]) / "output/ran.jsonl"
        assert len(ran.read_text().splitlines()) == 1

    record = yaml.safe_load((project.root / f"sweep_history/{status['launch']}.yaml").read_text())
    assert record["sweep_text"] == (project.root / "sweep.yaml").read_text()
    assert list(record["batches"][0]["jobs"].values()) == [job["id"] for job in status["jobs"]]
    assert project.git("status", "--porcelain") == "?? sweep_history/"


def test_the_preview_shows_what_changed_since_the_last_launch(project):
    project.grid([1, 2])
    first = project.launch()
    assert f"The same as {first}" in project.run("-s", "sweep.yaml", "--dry-run").stdout
    project.grid([1, 7])
    assert "added 7; removed 2" in project.run("-s", "sweep.yaml", "--dry-run").stdout


def test_a_dry_run_and_a_refusal_change_nothing(project):
    project.grid()
    before = files_under(project.root)
    assert "agent run" in project.json("-s", "sweep.yaml", "--dry-run")["submissions"][-1]
    for flags, cause in [
        (["--program", "absent.py"], "absent.py is not in commit"),
        (["--controller", "wandb"], "no W&B key was found"),
        (["--python", "/no/python"], "no Python at /no/python"),
        (["--secrets", "NOT_SET"], "NOT_SET"),
        (["--env", "HF_TOKEN=" + "t0" * 15], "under `secrets`"),
        (["--job-template", "{sweep_cnd}"], "Did you mean {sweep_cmd}"),
        (["--setup", "pip install -e ."], "would point your own environment"),
        (["--preload", "torch,wandb"], "not the name of a module"),
        (["--num-gpus", "1"], "none was found"),
    ]:
        refused = project.run("-s", "sweep.yaml", *flags, expect=2)
        assert cause in refused.stderr
        assert "Traceback" not in refused.stderr
    assert files_under(project.root) == before


def test_a_sweep_past_the_limit_is_checked_but_not_launched(project):
    project.grid(parameters={name: {"values": list(range(10))} for name in "abcdefghi"})
    assert project.json("check", "-s", "sweep.yaml")["trials"] == 10**9
    assert "--count" in project.run("-s", "sweep.yaml", expect=2).stderr


def test_a_failed_trial_shows_its_log_and_sets_the_exit_status(project, post):
    project.grid(script=post.script("if x == 2: raise ValueError('[red]bad x[/red]')\nlog(lost=x)"))
    shown = project.run("-s", "sweep.yaml", expect=1).stdout
    assert "1 trial failed: exit status 1" in shown
    assert "ValueError: [red]bad x[/red]" in shown
    assert "2 trials ended with no finite loss" in shown
    assert "They logged lost" in shown


def test_the_usual_first_failures_come_with_their_cure(project, post):
    body = """
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("--x", action="store_true")
        open("data/x.txt") if x == 1 else parser.parse_args()
    """
    project.write({".gitignore": "data/", "data/x.txt": "", "configurations/train.yaml": "link: data"})
    project.grid([1, 2], post.script(body))
    shown = project.run("-s", "sweep.yaml", expect=1).stdout
    for cure in ("only with -d train.yaml", "through `link`", "use ${args_argparse}", "--reuse-from"):
        assert cure in shown


def test_a_seed_repeats_a_random_search(project):
    project.grid(method="random", parameters={"x": {"min": 0.0, "max": 1.0}})
    drawn = [
        set(by_x(project.status(project.launch("--count", 3, *seed))))
        for seed in ([], ["--seed", 4], ["--seed", 4])
    ]
    assert len(drawn[0]) == 3
    assert drawn[0] != drawn[1] == drawn[2]


def test_a_program_need_not_be_python(project):
    script = '#!/bin/sh\nprintf \'{"loss": %s}\' "${1#--x=}" >>"$WBSWEEP_METRICS"\n'
    project.write({"tools/run me.sh": script})
    (project.root / "tools/run me.sh").chmod(0o755)
    project.grid(program="run me.sh", command=["${program}", "${args}"])
    project.launch("--workdir", "tools")
    assert by_x(project.status(), "metric") == {1: 1, 2: 2, 3: 3}


def test_trials_use_the_users_python(project, post, tmp_path):
    project.write({".gitignore": ".venv\n"})
    project.grid([1], post.script("tell('ran', prefix=sys.prefix)"))
    for folder in (project.root / ".venv", tmp_path / "active"):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    project.launch()
    project.launch(env={"VIRTUAL_ENV": str(tmp_path / "active")})
    project.launch("--python", ".venv/bin/python", env={"VIRTUAL_ENV": str(tmp_path / "active")})
    project.launch("--setup", "true")
    project.launch("--setup", f"source {tmp_path}/active/bin/activate")
    used = [os.path.basename(each["prefix"]) for each in post.told("ran")]
    assert used == [".venv", "active", ".venv", ".venv", "active"]


def test_moved_folders_are_found_again_from_a_subfolder(project, tmp_path):
    project.write({"train.yaml": {"history_dir": "notes/past", "runs_dir": str(tmp_path / "runs")}})
    project.grid([1])
    launch = project.launch("-d", "train.yaml")
    assert project.json("status", launch[:4], cwd=project.root / "notes")["counts"]["done"] == 1
    assert (tmp_path / "runs" / launch / "trials").is_dir()


def test_a_campaign_is_checked_whole_and_gives_each_sweep_its_seeds(project, post):
    project.grid([1], post.script("tell('ran', seed=args['seed'])"), seeds=2)
    other = {"program": "train.py", "method": "grid", "seeds": 3, "parameters": {"x": {"value": 2}}}
    project.commit({"other.yaml": other, "broken.yaml": {**other, "program": "absent.py"}})
    project.run("-s", "sweep.yaml", "broken.yaml", expect=2)
    assert not post.told("ran")
    launches = project.json("-s", "sweep.yaml", "other.yaml", "--separate-seeds")["launches"]
    assert [launch[9:] for launch in launches] == ["sweep", "other"]
    assert [(each["x"], int(each["seed"])) for each in post.told("ran")] == [
        (1, 0),
        (1, 1),
        (2, 2),
        (2, 3),
        (2, 4),
    ]


@pytest.mark.parametrize(("answer", "status"), [("key", 0), ("interrupt", 130)])
def test_the_countdown(project, answer, status):
    project.grid([1])
    ours, theirs = pty.openpty()
    launcher = project.start(
        "-s", "sweep.yaml", "--countdown", "1h", stdin=theirs, stdout=theirs, stderr=theirs
    )
    seen = b""
    while b"Any key" not in seen:
        seen += os.read(ours, 4096)
    os.write(ours, b" ") if answer == "key" else launcher.send_signal(signal.SIGINT)
    while launcher.poll() is None:
        if select.select([ours], [], [], 0.1)[0]:
            os.read(ours, 4096)
    assert launcher.returncode == status
    assert (
        (project.root / "sweep_history").exists() == (project.root / ".wbsweep").exists() == (answer == "key")
    )


def test_a_secret_reaches_trials_and_is_kept_and_shown_nowhere(project, post, tmp_path):
    secret = "planted-" + "5ecret" * 4
    body = """
        print(os.environ["MY_KEY"])
        tell("ran", has=os.environ["MY_KEY"] == args["key"])
        wait()
        sys.exit(os.environ["MY_KEY"])
    """
    project.grid(
        [1], post.script(body), command=["python", "${program}", "${args}", "--key=${envvar:MY_KEY}"]
    )
    env = {"MY_KEY": secret}
    shown = project.run("-s", "sweep.yaml", "--secrets", "MY_KEY", "--detach", env=env).output
    assert post.wait_for("ran")[0]["has"]
    shown += project.run("logs", env=env).output
    post.open()
    shown += project.run("status", "--watch").output + project.run("logs").output
    assert "********" in shown
    assert secret not in shown
    assert not [path for path, content in files_under(tmp_path).items() if secret.encode() in content]
