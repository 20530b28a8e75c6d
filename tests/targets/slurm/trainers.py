"""Programs for trials, and a way to launch them."""

from pathlib import Path

from tests.support.project import wait_for

# Counts its attempts in a checkpoint, which it writes only when signalled, and then exits as if it were done.
# Like Lightning, it requeues the job itself if it takes itself to be Slurm's task.
CHECKPOINTING = """
import json, os, signal, subprocess, sys, time
wanted = int(sys.argv[1].partition("=")[2])
saved = json.load(open("checkpoint")) if os.path.exists("checkpoint") else []
def save(number, _):
    with open("checkpoint", "w") as file:
        json.dump([*saved, signal.Signals(number).name], file)
    if os.environ.get("MEDDLE") or os.environ["SLURM_JOB_NAME"] not in ("bash", "interactive"):
        subprocess.run(["scontrol", "requeue", os.environ["SLURM_JOB_ID"]])
    os._exit(0)
signal.signal(signal.SIGTERM, save)
signal.signal(signal.SIGUSR2, save)
print("training after", saved, "in attempt", os.environ["WBSWEEP_ATTEMPT"], flush=True)
if len(saved) < wanted:
    time.sleep(600)
with open(os.environ["WBSWEEP_METRICS"], "a") as file:
    print(json.dumps({"loss": len(saved)}), file=file)
"""

# Runs until the file that GATE names exists.
GATED = """
import os, sys, time
print("on", os.environ["SLURMD_NODENAME"], "with", os.environ.get("CUDA_VISIBLE_DEVICES"), flush=True)
while not os.path.exists(os.environ["GATE"]):
    time.sleep(0.1)
sys.exit(open(os.environ["GATE"]).read() or 0)
"""


def launch(project, *flags, **options):
    return project.launch("-d", "train.yaml", *flags, **options)


def wait_for_attempt(project, number):
    wait_for(lambda: f"in attempt {number}" in project.run("logs").stdout)


def outcomes(project):
    return [(trial["state"], trial["attempts"], trial["reason"]) for trial in project.status()["trials"]]


def secrets_left():
    return list(Path.home().glob(".local/state/wbsweep/secrets/*"))
