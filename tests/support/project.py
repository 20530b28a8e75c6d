"""A user's repository, and the installed command run inside it."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

# Reads --name=value arguments, notes them in its output folder, and reports the square of x as its loss.
TRAIN = """
import json, os, sys
args = dict(word[2:].split("=", 1) for word in sys.argv[1:])
with open(os.path.join(os.environ["WBSWEEP_OUTPUT_DIR"], "ran.jsonl"), "a") as file:
    print(json.dumps(args), file=file)
print("training with", args)
with open(os.environ["WBSWEEP_METRICS"], "a") as file:
    print(json.dumps({"loss": float(args["x"]) ** 2}), file=file)
"""


def wait_for(condition, seconds=120):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.1)
    return value


class Project:
    programs = Path(sys.executable).parent

    def __init__(self, root):
        self.root = root
        self.left_running = False
        root.mkdir(parents=True)
        self.git("init", "-q")

    def git(self, *args):
        done = subprocess.run(["git", *args], cwd=self.root, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def write(self, files):
        """Text is dedented; anything else is written as JSON, which is YAML too."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(content) if isinstance(content, str) else json.dumps(content))

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change")
        return self.git("rev-parse", "HEAD")

    def grid(self, xs=(1, 2, 3), script=TRAIN, **sweep):
        """Commit train.py, and a sweep.yaml that runs it for each x."""
        base = {"program": "train.py", "method": "grid", "metric": {"name": "loss"}}
        sweep = {**base, "parameters": {"x": {"values": list(xs)}}, **sweep}
        return self.commit({"train.py": script, "sweep.yaml": sweep})

    def start(self, *args, env=None, cwd=None, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [self.programs / "wbsweep", *map(str, args)],
            cwd=cwd or self.root,
            env={**os.environ, **(env or {})},
            text=True,
            **{**pipes, **options},
        )

    def run(self, *args, expect=0, **options):
        """The finished command; `.output` holds both of its streams."""
        self.left_running |= "--detach" in args
        with self.start(*args, **options) as process:
            try:
                stdout, stderr = process.communicate()
            except BaseException:
                self.left_running = True
                process.kill()
                raise
        done = subprocess.CompletedProcess(args, process.returncode, stdout, stderr)
        done.output = (stdout or "") + (stderr or "")
        assert expect in (None, done.returncode), f"exit status {done.returncode}\n{done.output}"
        return done

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def launch(self, *args, **options):
        """Launch sweep.yaml, and return the launch's id."""
        return self.json("-s", "sweep.yaml", *args, **options)["launch"]

    def status(self, *args):
        return self.json("status", *args, expect=None)

    def wait_for(self, **counts):
        """The first status with these counts."""
        return wait_for(lambda: (now := self.status())["counts"].items() >= counts.items() and now)

    def trial_folder(self, launch, trial):
        return self.root / ".wbsweep" / launch / "trials" / trial

    def stop_launches(self):
        if self.left_running:
            for record in self.root.glob("sweep_history/*.yaml"):
                self.run("stop", record.stem, expect=None)
