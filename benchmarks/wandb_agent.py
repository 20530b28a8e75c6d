"""Our agent beside `wandb sweep` and `wandb agent`, both against the stand-in W&B server."""

import os
import re
import statistics
import subprocess
from itertools import pairwise
from pathlib import Path

from benchmarks.harness import Row, assert_done, medians, run, scratch_project
from tests.support.project import wait_for
from tests.support.wandb_server import WandbServer
from wbsweep.agent.process_tree import ProcessTree

STAMP = "import os, time; print(time.time(), file=open(os.environ['NOTES'], 'a'))"
HOLD = """
    import os, time
    time.sleep(1)
    print(os.getpid(), file=open(os.environ["NOTES"], "w"), flush=True)
    while os.path.exists(os.environ["NOTES"]):
        time.sleep(0.05)
"""


def rows(scale: float = 1):
    with scratch_project() as project, WandbServer() as server:
        os.environ.update(server.env)
        yield from _speed(project, server, trials=max(2, round(12 * scale)), repeats=3 if scale >= 1 else 1)
    with scratch_project() as project, WandbServer() as server:
        os.environ.update(server.env)
        yield _memory(project, server)


def _speed(project, server, trials, repeats):
    project.grid(range(trials), STAMP)
    our_gaps, their_gaps = [], []

    def noting(gaps, work):
        notes = project.root.with_name("notes")
        work({**os.environ, "NOTES": str(notes)})
        stamps = [float(line) for line in notes.read_text().splitlines()]
        assert len(stamps) == trials
        gaps += (later - earlier for earlier, later in pairwise(stamps))
        notes.unlink()

    def stock(env):
        run("wandb", "agent", _new_sweep(project, server), cwd=project.root, env=env)

    ours, theirs = medians(
        lambda: noting(our_gaps, lambda env: project.launch("--controller", "wandb", env=env)),
        lambda: noting(their_gaps, stock),
        repeats=repeats,
    )
    assert_done(project, trials)
    yield Row(f"{trials} empty trials under W&B", "`wandb sweep` and `wandb agent`", ours, theirs, 1 / 20)
    # From one empty trial to the next, so Python's own start counts against both.
    gaps = (1000 * statistics.median(each) for each in (our_gaps, their_gaps))
    yield Row("idle time between trials under W&B", "`wandb agent`", *gaps, 1 / 100, "ms")


def _memory(project, server):
    project.grid([1], HOLD)
    notes = project.root.with_name("ours")
    project.launch("--controller", "wandb", "--detach", env={"NOTES": str(notes)})
    ours = _mebibytes_beside_trial(notes)
    project.wait_for(done=1)

    notes = project.root.with_name("theirs")
    agent, env = ["wandb", "agent", _new_sweep(project, server)], {**os.environ, "NOTES": str(notes)}
    with subprocess.Popen(agent, cwd=project.root, env=env, stderr=subprocess.DEVNULL):
        theirs = _mebibytes_beside_trial(notes)
    return Row("agent's memory", "`wandb agent` with its service", ours, theirs, 1 / 3, "MiB")


def _new_sweep(project, server):
    run("wandb", "sweep", "sweep.yaml", cwd=project.root)
    return list(server.sweeps.values())[-1].path


def _mebibytes_beside_trial(notes):
    """Of every process of the job but the trial. A page that processes share is split among them (PSS)."""
    trial = int(wait_for(lambda: notes.exists() and notes.read_text()))
    pids = set(ProcessTree().with_variable("NOTES", str(notes))) - {trial}
    maps = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    kibibytes = sum(int(re.search(r"^Pss: +(\d+)", text, re.MULTILINE)[1]) for text in maps)
    notes.unlink()
    return kibibytes / 1024
