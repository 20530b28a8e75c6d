"""Whatever is killed, filled or stalled, no trial is lost or doubled."""

import random
from collections import Counter

import pytest

from tests.faults.saboteur import Saboteur
from tests.support.project import wait_for
from tests.targets.bed import open_bed
from wbsweep.agent.journal import FolderReader

TRIALS_FOR_EACH_FAULT = 3
SLOTS = 4

# Bears witness in a linked folder, off the disk that fills. A trial waits for its turn, so that there is
# work left for the last fault, and holds a lock that a child in a session of its own holds too.
TRAIN = """
import fcntl, json, os, random, subprocess, sys, time
x, attempt = int(sys.argv[1].partition("=")[2]), os.environ["WBSWEEP_ATTEMPT"]
def note(what):
    with open("witness/notes", "a") as file:
        file.write(f"{what} {x} {os.environ['WBSWEEP_TRIAL']} {attempt}\\n")
lock = open(f"witness/{x}.lock", "w")
try:
    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
except BlockingIOError:
    note("overlapped")
note("started")
subprocess.Popen(["sleep", "3600"], pass_fds=[lock.fileno()], start_new_session=True)
while os.path.getsize("witness/turn") <= x:
    time.sleep(0.05)
time.sleep(random.random() / 2)
with open(os.environ["WBSWEEP_METRICS"], "a") as file:
    print(json.dumps({"loss": x}), file=file)
note("finished")
"""


@pytest.mark.parametrize("controller", ["local", "wandb"])
@pytest.mark.parametrize("target", ["local", "docker"])
def test_after_random_faults_each_trial_is_done_once(
    target, controller, small_disk, project, request, monkeypatch, sizes
):
    server = request.getfixturevalue("wandb_server") if controller == "wandb" else None
    for name, value in (server.env if server else {}).items():
        monkeypatch.setenv(name, value)
    bed = open_bed(target, project, request)
    xs = list(range(sizes["faults"] * TRIALS_FOR_EACH_FAULT + SLOTS))
    project.write({".gitignore": "witness/", "witness/turn": ""})
    project.grid(xs, script=TRAIN)
    runs_dir, turn = small_disk / "runs", project.root / "witness/turn"
    bed.write_defaults(
        controller=controller,
        runs_dir=str(runs_dir),
        link=["witness"],
        num_machines=2,
        parallel=SLOTS // 2,
        retries=1,  # so that a killed trial starts again at once, beside whatever it left
    )
    saboteur = Saboteur(
        bed, small_disk, server, random.Random(f"{sizes['fault_seed']} {target} {controller}")
    )
    request.addfinalizer(saboteur.end_launchers)

    saboteur.begin()
    for number, fault in enumerate(saboteur.faults(sizes["faults"]), 1):
        saboteur.await_trials()
        with open(turn, "a") as file:
            file.write("x" * TRIALS_FOR_EACH_FAULT)
        saboteur.pause(0.6)
        print(number, fault.__name__)
        fault()
        if saboteur.draw.random() < 0.5:
            saboteur.resume()
    turn.write_text("x" * len(xs))
    wait_for(lambda: all(launcher.poll() is not None for launcher in saboteur.launchers))
    wait_for(lambda: not bed.running_jobs(saboteur.launch))
    project.run("resume", "--failed")

    trials = project.status()["trials"]
    assert sorted((trial["params"]["x"], trial["state"], trial["metric"]) for trial in trials) == [
        (x, "done", x) for x in xs
    ]
    events = FolderReader(f"{runs_dir}/{saboteur.launch}/journals").read_new()
    ends = {(e["trial"], e["attempt"]) for e in events if e["event"] == "end" and e["reason"] == "done"}
    assert sorted(ends) == sorted((trial["id"], trial["attempts"]) for trial in trials)
    notes = Counter((project.root / "witness/notes").read_text().splitlines())
    assert [note for note, times in notes.items() if times > 1 or note.startswith("overlapped")] == []
    assert all(
        f"finished {trial['params']['x']} {trial['id']} {trial['attempts']}" in notes for trial in trials
    )
    assert sum(trial["attempts"] for trial in trials) > len(xs), "no fault hit a trial"
    assert "wbsweep/cli/" not in saboteur.output.read_text(), "a launcher showed a traceback"
    bed.assert_nothing_is_left(saboteur.launch)


def test_many_agents_double_no_trial(project, sizes):
    witness = project.root.parent / "ran"
    sweep = {
        "method": "grid",
        "command": ["sh", "-c", 'echo "$2" >>"$1"', "sh", str(witness), "${args}"],
        "parameters": {"x": {"min": 1, "max": sizes["trials"]}},
    }
    project.commit({"sweep.yaml": sweep})

    project.launch("--num-machines", sizes["agents"])

    assert sorted(witness.read_text().split()) == sorted(f"--x={x + 1}" for x in range(sizes["trials"]))
    assert Counter((trial["state"], trial["attempts"]) for trial in project.status()["trials"]) == {
        ("done", 1): sizes["trials"]
    }
