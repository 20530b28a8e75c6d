"""status, logs, stop, add, resume and clean."""

import signal
import subprocess
import sys

from tests.support.project import wait_for
from tests.support.trials import by_x, is_alive

WAITS = "print('starting', x); tell('ran'); wait(); log(loss=x)"


def test_stop_ends_this_launch_alone_and_resume_finishes_it(project, post):
    project.grid(script=post.script(WAITS))
    first = project.launch("--detach")
    [stopped] = post.wait_for("ran")
    second = project.launch("--detach")
    spared = post.wait_for("ran", 2)[1]
    assert "1 job ended" in project.run("stop", first).stdout
    assert not is_alive(stopped["pid"])
    assert is_alive(spared["pid"])
    assert by_x(project.status(first)) == {1: "stopped", 2: "pending", 3: "pending"}
    post.open()
    project.run("resume", first)
    assert by_x(project.status(first), "attempts") == {1: 2, 2: 1, 3: 1}
    assert "Nothing is left" in project.run("resume", first).stdout
    assert project.json("status", second, "--watch")["outcome"] == "done"


def test_drain_lets_running_trials_finish(project, post):
    project.grid(script=post.script(WAITS))
    project.launch("--detach")
    post.wait_for("ran")
    project.run("stop", "--drain", "--detach")
    post.open()
    assert by_x(project.json("status", "--watch")) == {1: "done", 2: "pending", 3: "pending"}


def test_jobs_can_be_added_and_given_back(project, post):
    project.grid(range(4), post.script(WAITS))
    project.launch("--detach")
    project.commit({"train.py": "raise SystemExit('not the pinned code')"})
    project.run("add", "--num-machines", 2, "--detach")
    post.wait_for("ran", 3)
    project.run("stop", "--job", project.status()["jobs"][0]["name"])
    assert [job["state"] for job in project.status()["jobs"]] == ["ended", "running", "running"]
    post.open()
    assert project.json("status", "--watch")["counts"].items() >= {"done": 3, "stopped": 1}.items()


def test_ctrl_c_stops_the_launch_and_a_closed_terminal_does_not(project, post):
    project.grid([1], post.script(WAITS))
    project.left_running = True
    for count, (number, state) in enumerate([(signal.SIGINT, "stopped"), (signal.SIGHUP, "running")], 1):
        with project.start("-s", "sweep.yaml") as launcher:
            post.wait_for("ran", count)
            launcher.send_signal(number)
            launcher.communicate()
        assert launcher.returncode == (130 if number == signal.SIGINT else -number)
        assert by_x(project.status()) == {1: state}
    post.open()
    project.wait_for(done=1)


def test_resume_twice_at_once_doubles_neither_trials_nor_jobs(project, post):
    project.grid(range(6), post.script(WAITS))
    project.launch("--detach", "--num-machines", 2)
    post.wait_for("ran", 2)
    project.run("stop")
    for resumer in [project.start("resume", "--detach") for _ in range(3)]:
        assert resumer.wait() == 0, resumer.communicate()
    post.open()
    status = project.json("status", "--watch")
    assert (status["counts"]["done"], len(status["jobs"]), len(post.told("ran"))) == (6, 4, 8)


def test_resume_runs_failed_trials_only_when_asked_and_all_starts_afresh(project, post):
    body = """
        tell("ran", found=os.path.exists("model.pt"))
        Path("model.pt").write_text(str(attempt))
        sys.exit(x == 2 and attempt == 1)
    """
    project.grid([1, 2], post.script(body))
    launch = project.launch(expect=1)
    assert "--failed" in project.run("resume", expect=1).stdout
    project.run("resume", "--failed")
    project.run("resume", "--all")
    seen = [(each["x"], each["attempt"], each["found"]) for each in post.told("ran")]
    assert seen == [(1, 1, False), (2, 1, False), (2, 2, True), (1, 2, False), (2, 3, False)]
    folder = project.trial_folder(launch, by_x(project.status(), "id")[2])
    assert [(folder / path / "work/model.pt").read_text() for path in ("until-attempt-2", ".")] == ["2", "3"]


def test_restart_running_ends_the_attempt_before_it_starts_the_next(project, post):
    body = "tell('ran', found=os.listdir(output)); (output / 'ckpt').touch()\nif attempt == 1: wait()"
    project.grid([1], post.script(body))
    project.launch("--detach")
    post.wait_for("ran")
    project.run("resume", "--restart-running")
    assert [each["found"] for each in post.told("ran")] == [[], []]
    assert not is_alive(post.told("ran")[0]["pid"])


def test_trials_per_job_leaves_the_rest_for_resume(project):
    project.grid(range(5))
    assert (
        "only 4 of the trials"
        in project.run("-s", "sweep.yaml", "--trials-per-job", 2, "--num-machines", 2).stdout
    )
    assert project.status()["counts"]["done"] == 4
    project.run("resume")
    assert project.status()["counts"]["done"] == 5


def test_status_shows_a_running_trials_metric_and_groups_failures(project, post):
    body = """
        if x in (1, 2): raise KeyError(f"shard {x}")
        if x == 3: raise OSError("disk")
        log(loss=0.25); wait()
    """
    project.grid([1, 2, 3, 4], post.script(body))
    project.launch("--detach", "--max-failures", 0)
    wait_for(lambda: by_x(project.status(), "metric")[4] == 0.25)
    shown = project.run("status").stdout
    assert shown.index("2 trials failed") < shown.index("KeyError: 'shard 1'") < shown.index("OSError: disk")
    assert "best" not in shown


def test_logs(project, post):
    body = r"print(f'\x1b[31mred {x}\x1b[0m'); tell('ran'); wait(); print('end', x); sys.exit(x == 2)"
    project.grid([1, 2], post.script(body))
    project.launch("--detach", "--setup", "echo set up")
    post.wait_for("ran")
    with project.start("logs", "-f") as follower:
        first = follower.stdout.readline()
        post.open()
        followed = first + follower.stdout.read()
    status = project.status()
    one, two = by_x(status, "id").values()
    assert followed == f"{one} | red 1\n{one} | end 1\n{two} | red 2\n{two} | end 2\n"
    assert project.run("logs", "--failed", "-n", 1).stdout == f"{two} | end 2\n"
    assert project.run("logs", "--job", status["jobs"][0]["name"]).stdout.startswith("set up\n")


def test_clean_deletes_only_what_it_is_asked_to(project, post, tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    (data / "precious").touch()
    body = f"""
        os.symlink({str(data)!r}, "out")
        Path("model.pt").touch()
        wait()
        log(loss=x)
        sys.exit(x == 2 and attempt == 1)
    """
    project.grid([1, 2], post.script(body))
    launch = project.launch("--detach")
    assert "still has jobs" in project.run("clean", launch, "--yes", expect=2).stderr
    post.open()
    status = project.json("status", "--watch")
    done, failed = (project.trial_folder(launch, id) / "work/model.pt" for id in by_x(status, "id").values())

    assert "--yes" in project.run("clean", launch, expect=2).stderr
    project.run("clean", "--yes", expect=2)
    project.run("clean", "", "--all", "--yes", expect=2)
    project.run("clean", launch, "--yes")
    assert not list(project.root.glob(".wbsweep/snapshots/*.tar"))
    assert (done.exists(), failed.exists()) == (True, True)
    project.run("clean", launch, "--incomplete", "--yes")
    assert (done.exists(), failed.exists()) == (True, False)
    project.run("resume", "--failed")
    project.run("clean", launch, "--all", "--yes")
    assert (done.exists(), failed.exists(), (data / "precious").exists()) == (False, False, True)
    assert by_x(project.status(), "metric") == {1: 1, 2: 2}


def test_doctor_says_how_to_mend(project):
    project.grid()
    assert "FAIL" not in project.run("doctor").stdout
    project.write({"train.py": "edited"})
    shown = project.run("doctor", "--python", "/no/python", expect=1).stdout
    assert "Commit or stash" in shown
    assert "Mend the `python` setting" in shown


def test_a_launch_can_be_stopped_and_resumed_from_a_branch_that_lacks_its_record(project, post):
    project.grid([1], post.script(WAITS))
    launch = project.launch("--detach")
    post.wait_for("ran")
    project.git("switch", "-c", "with-record")
    project.commit()
    project.git("switch", "main")
    project.run("stop")
    post.open()
    project.run("resume", launch[:8])
    assert project.git("status", "--porcelain") == ""
    project.git("switch", "with-record")
    assert project.status()["outcome"] == "done"
    assert len(project.json("history", launch)["batches"]) == 2


def test_ctrl_c_in_a_resume_spares_the_jobs_that_it_did_not_start(project, post):
    project.grid([1], post.script(WAITS))
    project.launch("--detach")
    post.wait_for("ran")
    with project.start("resume") as resumer:
        while "Still at work" not in resumer.stdout.readline():
            assert resumer.poll() is None
        resumer.send_signal(signal.SIGINT)
        resumer.communicate()
    assert (resumer.returncode, by_x(project.status())) == (130, {1: "running"})


def test_a_campaign_goes_on_when_its_terminal_closes(project, post):
    project.grid([1], post.script(WAITS))
    project.left_running = True
    with project.start("-s", "sweep.yaml", "sweep.yaml") as launcher:
        post.wait_for("ran")
        launcher.send_signal(signal.SIGHUP)
        post.open()
    post.wait_for("ran", 2)


def test_resume_keeps_the_launchs_python_and_survives_a_move_of_the_repository(project, post, tmp_path):
    body = "tell('ran', prefix=sys.prefix, data=open('data').read()); sys.exit(attempt == 1)"
    project.write({".gitignore": "data", "data": "rows"})
    project.grid([1], post.script(body))
    project.launch("--link", "data", expect=1)
    project.root = project.root.rename(tmp_path / "moved")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "other"], check=True)
    project.run("resume", "--failed", env={"VIRTUAL_ENV": str(tmp_path / "other")})
    assert [(each["prefix"], each["data"]) for each in post.told("ran")] == [(sys.prefix, "rows")] * 2


def test_stop_kills_a_setup_line_that_ignores_it(project, post):
    project.grid([1])
    project.launch(
        "--setup", f"trap '' TERM; touch {post.folder}/set-up; sleep 600", "--grace", 0.1, "--detach"
    )
    wait_for((post.folder / "set-up").exists)
    assert "1 job ended" in project.run("stop").stdout
