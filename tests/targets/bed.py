"""What the contract suite needs to know of a target. Each module in beds/ has a subclass named `Bed`."""

import contextlib
import importlib
from pathlib import Path

from ruamel.yaml import YAML

from tests.support.project import wait_for

TARGETS = sorted(path.stem for path in Path(__file__).with_name("beds").glob("*.py"))


class BaseBed:
    """A subclass's `__init__` skips without its service. `request` gives it fixtures and finalizers."""

    def __init__(self, project, request):
        self.project = project
        self.settings = {}  # the content of the defaults file
        self.env = {}  # for the command

    def kill(self, job_id):
        """End a job at once and without warning, as a machine that fails does."""
        raise NotImplementedError

    def records(self, launch):
        """As one text, all that the scheduler tells about the launch's jobs."""
        return ""

    def leftovers(self, launch):
        """Whatever still exists of the launch's jobs, other than processes on this machine."""
        return []

    def write_defaults(self, **settings):
        """As train.yaml. A section is merged with the bed's."""
        merged = {**self.settings, **settings}
        for name, section in self.settings.items():
            if isinstance(section, dict):
                merged[name] = {**section, **settings.get(name, {})}
        self.project.write({"train.yaml": merged})

    def record(self, launch):
        return YAML(typ="safe").load(self.project.root / "sweep_history" / f"{launch}.yaml")

    def job_ids(self, launch):
        """In the order of their submission."""
        return [job_id for batch in self.record(launch)["batches"] for job_id in batch["jobs"].values()]

    def left_behind(self, launch):
        return [*self.leftovers(launch), *processes_of(launch).values()]

    def assert_nothing_is_left(self, launch):
        with contextlib.suppress(AssertionError):
            wait_for(lambda: not self.left_behind(launch), seconds=60)
        left = self.left_behind(launch)
        assert not left, f"left behind: {left}"


def open_bed(target, project, request):
    """The bed, with its defaults file written and its variables set."""
    bed = importlib.import_module(f"tests.targets.beds.{target}").Bed(project, request)
    for name, value in bed.env.items():
        request.getfixturevalue("monkeypatch").setenv(name, str(value))
    bed.write_defaults()
    # Finalizers run last in, first out, so this one still has the bed's service and variables.
    request.addfinalizer(project.stop_launches)
    return bed


def read_processes(part):
    """`cmdline` or `environ` of each process, by its id."""
    found = {}
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            found[int(path.name)] = (path / part).read_bytes().replace(b"\0", b" ").decode(errors="replace")
    return found


def processes_of(launch):
    """The command lines of a launch's jobs and trials, in containers too, by process id."""
    trials = {pid for pid, text in read_processes("environ").items() if f"WBSWEEP_LAUNCH={launch}" in text}
    return {
        pid: line for pid, line in read_processes("cmdline").items() if pid in trials or f"/{launch}" in line
    }
