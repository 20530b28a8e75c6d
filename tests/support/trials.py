"""Training scripts for tests. They talk to the test through files in a folder outside the repository."""

import json
import os
import textwrap

from tests.support.project import wait_for

HEAD = """
import json, os, signal, subprocess, sys, time
from pathlib import Path
args = dict(word[2:].split("=", 1) for word in sys.argv[1:])
x, attempt = int(args.get("x", 0)), int(os.environ["WBSWEEP_ATTEMPT"])
output, post = Path(os.environ["WBSWEEP_OUTPUT_DIR"]), Path({post!r})

def tell(topic, **facts):
    with open(post / topic, "a") as file:
        print(json.dumps(dict(x=x, attempt=attempt, pid=os.getpid(), **facts)), file=file)

def wait(gate="go"):
    while not (post / gate).exists():
        time.sleep(0.02)

def log(**values):
    with open(os.environ["WBSWEEP_METRICS"], "a") as file:
        print(json.dumps(values), file=file)
"""


class Post:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def script(self, body):
        return HEAD.format(post=str(self.folder)) + textwrap.dedent(body)

    def told(self, topic):
        path = self.folder / topic
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def xs(self, topic):
        return sorted(message["x"] for message in self.told(topic))

    def wait_for(self, topic, count=1):
        return wait_for(lambda: len(self.told(topic)) >= count and self.told(topic))

    def open(self, gate="go"):
        (self.folder / gate).touch()


def is_alive(pid):
    try:
        with open(f"/proc/{pid}/stat") as file:
            return file.read().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def by_x(status, field="state"):
    return {trial["params"]["x"]: trial[field] for trial in status["trials"]}


def files_under(root):
    """Each file's content, by its path. Links are not followed."""
    paths = (os.path.join(folder, name) for folder, _, names in os.walk(root) for name in names)
    return {path: _read(path) for path in paths if not os.path.islink(path) and os.path.isfile(path)}


def _read(path):
    with open(path, "rb") as file:
        return file.read()
