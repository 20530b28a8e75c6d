"""How attempts end, and what the agent does about it."""

import os
import signal
from pathlib import Path

import pytest

from tests.support.project import wait_for
from tests.support.services import required
from tests.support.trials import by_x, is_alive

ESCAPING_CHILD = """
child = subprocess.Popen(["sh", "-c", "trap '' TERM; sleep 600"], start_new_session=True)
"""


@pytest.fixture(autouse=True, params=["ours", "3.8"])
def python(request, monkeypatch):
    """The agent runs on the trials' Python, which is that of the active environment."""
    if request.param == "3.8":
        monkeypatch.setenv("CONDA_PREFIX", str(Path(required("WBSWEEP_TEST_PYTHON38")).parents[1]))


def test_every_attempt_ends_with_a_reason(project, post):
    body = """
        if x == 1: sys.exit(7)
        if x == 2: os.kill(os.getpid(), signal.SIGSEGV)
        if x == 3: raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
        if x == 4: bytearray(1 << 62)
        if x == 5: signal.signal(signal.SIGTERM, lambda *_: sys.exit(0)); wait()
        if x == 6: signal.signal(signal.SIGTERM, signal.SIG_IGN); wait()
        sys.stdout.buffer.write(bytes(range(256)))
    """
    project.grid(range(7), post.script(body))
    project.launch("--trial-timeout", 6, "--grace", 1, "--max-failures", 0, "--parallel", 3, expect=1)
    reasons = [
        "done",
        "exit status",
        "signal",
        "out of GPU memory",
        "out of host memory",
        "timeout",
        "timeout",
    ]
    assert by_x(project.status(), "reason") == dict(enumerate(reasons))
    assert "SIGSEGV" in project.run("status").stdout


@pytest.mark.parametrize(
    ("command", "cause"), [(["no-such-program"], "no-such-program"), (["echo", "${envvar:UNSET}"], "UNSET")]
)
def test_a_command_that_cannot_start_fails_by_name(project, command, cause):
    project.grid([1], command=command)
    assert cause in project.run("-s", "sweep.yaml", expect=1).stdout.partition("1 trial failed")[2]


def test_a_retry_keeps_the_trials_folder_and_its_earlier_logs(project, post):
    body = """
        print("attempt", attempt)
        for checkpoint in (Path("last.ckpt"), output / "last.ckpt"):
            with open(checkpoint, "a") as file: file.write("x")
        log(loss=len(Path("last.ckpt").read_text() + (output / "last.ckpt").read_text()))
        if attempt < 3:
            open(os.environ["WBSWEEP_METRICS"], "a").write('{"torn')
            sys.exit(1)
    """
    project.grid(range(4), post.script(body))
    project.launch("--retries", 2)
    status = project.status()
    assert {(trial["attempts"], trial["metric"]) for trial in status["trials"]} == {(3, 6)}
    assert (
        project.run("logs", "--trial", status["trials"][0]["id"]).stdout
        == "attempt 1\nattempt 2\nattempt 3\n"
    )


def test_a_trials_whole_tree_ends_before_the_next_trial_starts(project, post):
    body = """
earlier = [json.loads(line)["child"] for line in open(post / "ran")] if x else []
alive = [pid for pid in earlier if os.path.exists(f"/proc/{pid}")]
"""
    project.grid([0, 1], post.script(body + ESCAPING_CHILD + "tell('ran', child=child.pid, alive=alive)"))
    project.launch()
    assert [each["alive"] for each in post.told("ran")] == [[], []]
    assert not any(is_alive(each["child"]) for each in post.told("ran"))


@pytest.mark.parametrize("victims", [["agent"], ["runner"], ["agent", "runner"]], ids="+".join)
def test_a_killed_agent_or_runner_leaves_no_process_and_loses_no_trial(project, post, victims):
    body = "tell('ran', child=child.pid, runner=os.getppid())\nif attempt == 1: wait()"
    project.grid([1], post.script(ESCAPING_CHILD + body))
    project.launch("--detach")
    [first] = post.wait_for("ran")
    pids = {"agent": int(project.status()["jobs"][0]["id"]), "runner": first["runner"]}
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for victim in victims:
            os.kill(pids[victim], number)
    if victims == ["agent"]:
        wait_for(lambda: not is_alive(first["pid"]) and not is_alive(first["child"]))
    if "agent" in victims:
        assert by_x(project.wait_for(pending=1), "reason") == {1: "lost"}
        project.run("resume")
    assert by_x(project.wait_for(done=1), "attempts") == {1: 2}
    assert not is_alive(first["pid"])
    assert not is_alive(first["child"])


def test_a_preempted_trial_saves_through_a_shell_and_is_never_done(project, post):
    body = """
        worker = subprocess.Popen(["sleep", "600"])
        def save(*_):
            time.sleep(0.5)
            tell("saved", worker_alive=worker.poll() is None)
            sys.exit(0)
        signal.signal(signal.SIGTERM, save)
        tell("ran")
        if attempt == 1: wait()
    """
    project.grid([1], post.script(body), command=["sh", "-c", 'python train.py "$@"; true', "sh", "${args}"])
    project.launch("--detach")
    post.wait_for("ran")
    os.kill(int(project.status()["jobs"][0]["id"]), signal.SIGTERM)
    assert by_x(project.json("status", "--watch"), "reason") == {1: "preempted"}
    assert post.told("saved")[0]["worker_alive"]
    project.run("resume")
    assert by_x(project.status()) == {1: "done"}


def test_restarts_are_bounded_and_use_no_retry(project, post):
    project.grid([1], post.script("tell('ran'); os.kill(os.getppid(), signal.SIGKILL); wait()"))
    project.launch("--max-restarts", 2, expect=1)
    [trial] = project.status()["trials"]
    assert (trial["state"], trial["reason"], trial["attempts"]) == ("failed", "lost", 3)


def test_a_broken_script_stops_the_agent_and_leaves_the_rest_pending(project, post):
    project.grid(range(20), post.script("import no_such_module"))
    shown = project.run("-s", "sweep.yaml", expect=1).stdout
    assert "3 trials failed in a row" in shown
    assert "No module named 'no_such_module'" in shown
    assert project.status()["counts"].items() >= {"failed": 3, "pending": 17}.items()


@pytest.mark.parametrize(("error", "failed"), [("CUDA out of memory", 14), ("unsupported", 3)])
def test_a_bad_corner_does_not_end_the_sweep(project, post, error, failed):
    parameters = {"batch": {"values": [4096, 32]}, "x": {"values": list(range(14))}}
    project.grid(
        script=post.script(f"if args['batch'] == '4096': sys.exit({error!r})"), parameters=parameters
    )
    project.launch(expect=1)
    counts = project.status()["counts"]
    assert counts["done"] == 14
    assert counts["failed"] >= failed


def test_running_out_of_memory_stops_an_agent_only_if_nothing_explains_it(project, post):
    project.grid([1024, 512, 256, 128, 64, 32], post.script("if x > 128: sys.exit('CUDA out of memory')"))
    project.launch(expect=1)
    assert project.status()["counts"].items() >= {"done": 3, "failed": 3}.items()
    project.grid(range(1000, 1030), post.script("sys.exit('CUDA out of memory')"))
    assert "12 trials failed in a row" in project.run("-s", "sweep.yaml", expect=1).stdout


def test_a_failed_smoke_test_submits_no_other_job(project, post):
    project.grid(range(6), post.script("sys.exit('broken')"))
    shown = project.run(
        "-s", "sweep.yaml", "--smoke-test", "--num-machines", 3, "--parallel", 2, expect=1
    ).stdout
    assert "The smoke test failed" in shown
    status = project.status()
    assert (len(status["jobs"]), status["counts"]["failed"], status["counts"]["pending"]) == (1, 1, 5)


def test_a_trial_that_runs_long_enough_passes_the_smoke_test_undisturbed(project, post):
    project.grid(range(4), post.script("tell('ran'); wait()"))
    project.launch("--smoke-test", "--smoke-test-time", 1, "--num-machines", 2, "--parallel", 2, "--detach")
    post.wait_for("ran", 4)
    post.open()
    assert set(by_x(project.wait_for(done=4), "attempts").values()) == {1}


def test_trials_that_run_together_have_ports_of_their_own(project, post):
    body = """
        import socket
        listener = socket.create_server(("127.0.0.1", int(os.environ["MASTER_PORT"])))
        tell("ran", same=os.environ["PET_MASTER_PORT"] == os.environ["MASTER_PORT"])
        wait()
    """
    project.grid(script=post.script(body))
    project.launch("--parallel", 3, "--detach")
    assert all(each["same"] for each in post.wait_for("ran", 3))


def test_what_a_trial_writes_stays_its_own(project, post):
    body = """
        import shutil
        a, c = Path("conf/a.txt").read_text(), Path("conf/deep/c.txt").exists()
        tell("saw", a=a, c=c, new=os.listdir("outputs"))
        if x == 1: Path("conf/a.txt").write_text("edited")
        if x == 2: shutil.copy2("conf/b.txt", "conf/a.txt")
        if x == 3: shutil.rmtree("conf/deep")
        Path("outputs/last.ckpt").write_text(str(x))
    """
    project.write({"conf/a.txt": "a", "conf/b.txt": "b", "conf/deep/c.txt": "c", "outputs/.gitkeep": ""})
    project.grid([1, 2, 3, 4], post.script(body))
    launch = project.launch()
    assert [(each["a"], each["c"], each["new"]) for each in post.told("saw")] == [
        ("a", True, [".gitkeep"])
    ] * 4
    works = {x: project.trial_folder(launch, id) / "work" for x, id in by_x(project.status(), "id").items()}
    assert {x: (work / "outputs/last.ckpt").read_text() for x, work in works.items()} == {
        x: str(x) for x in works
    }
    assert [(work / "conf/a.txt").read_text() for work in works.values()] == ["edited", "b", "a", "a"]
