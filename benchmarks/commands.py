"""How long the commands take: on a small launch beside `wandb --help`, and how they grow."""

import itertools
import json
import os
import subprocess

from benchmarks.harness import Row, medians, run, scratch_project
from wbsweep.agent.journal import LineReader, encode

LOGS_STEPS = """
import json, os
with open(os.environ["WBSWEEP_METRICS"], "w") as file:
    for step in range({steps}):
        print(json.dumps(dict(step=step, loss=1 / (step + 1))), file=file)
"""


def rows(scale=1):
    with scratch_project() as project:
        for xs in ([1, 2, 3], [1, 2, 4]):
            project.grid(xs)
            project.launch()
        commands = [["--help"], ["check", "-s", "sweep.yaml"], ["status"], ["history"], ["diff"]]
        contenders = (lambda words=words: project.run(*words) for words in commands)
        peer, *ours = medians(lambda: run("wandb", "--help"), *contenders, repeats=7)
        for words, seconds in zip(commands, ours, strict=True):
            yield Row(
                f"`wbsweep {words[0]}`", "`wandb --help`", seconds, peer, 1 / 3 if words == ["--help"] else 1
            )
    yield from _growth(round(10_000 * scale))
    yield _many_steps(round(1_000_000 * scale))


def _growth(few):
    with scratch_project() as project:
        small, large = (_finished_launch(project, count) for count in (few, 10 * few))
        for command, goal in (("status", 12), ("results", None), ("report", None), ("resume", None)):
            contenders = (lambda id=id, command=command: project.run(command, id) for id in (large, small))
            yield Row(
                f"`{command}`, {10 * few:,} trials", f"the same on {few:,}", *medians(*contenders), goal
            )
        process = project.start("status", large, "--json", stdout=subprocess.DEVNULL)
        megabytes = os.wait4(process.pid, 0)[2].ru_maxrss * 1024 / 1e6
        yield Row(f"memory of `status --json`, {10 * few:,} trials", "the limit", megabytes, 300, 1, "MB")

        trial = project.status(small)["trials"][0]["id"]
        log = project.trial_folder(small, trial) / "attempt-1.log"
        with open(log, "wb") as file:
            file.writelines(
                itertools.repeat(b"epoch 12, step 3456: loss 0.12345, accuracy 0.987\n", 2000 * few)
            )
        seconds = medians(
            lambda: project.run("logs", small, "--trial", trial, stdout=subprocess.DEVNULL),
            lambda: subprocess.run(["sed", "", log], stdout=subprocess.DEVNULL, check=True),
        )
        yield Row(f"`logs`, {log.stat().st_size / 1e9:.2g} GB", "`sed ''`", *seconds, None)


def _many_steps(steps):
    with scratch_project() as project:
        project.grid([1], LOGS_STEPS.format(steps=steps))
        alone = {**os.environ, "WBSWEEP_METRICS": str(project.root.with_name("metrics"))}
        seconds = medians(project.launch, lambda: run("python", "train.py", cwd=project.root, env=alone))
        assert project.status()["trials"][0]["steps"] == steps
    return Row(f"a trial that logs {steps:,} steps", "its script alone", *seconds, None)


def _finished_launch(project, count):
    """One trial really runs; its events are then repeated for all the others."""
    parameters = {"x": {"values": list(range(100))}, "y": {"values": list(range(count // 100))}}
    project.grid(parameters=parameters)
    launch = project.launch("--trials-per-job", 1)
    folder = project.root / ".wbsweep" / launch
    [journal] = (folder / "journals").iterdir()
    events = [event for event in LineReader(journal).read_new() if "trial" in event]
    with open(journal, "ab") as file:
        for index, trial in enumerate(project.status(launch)["trials"][1:]):
            for event in json.loads(json.dumps(events)):
                if "reading" in event:
                    event["reading"]["metrics"] = {
                        "loss": 1 / (index + 1),
                        "accuracy": index / count,
                        "epoch": 9,
                    }
                file.write(encode({**event, "trial": trial["id"]}))
    assert project.status(launch)["counts"]["done"] == count
    return launch
