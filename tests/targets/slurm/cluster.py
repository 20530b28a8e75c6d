"""The test bed's cluster, as its administrator sees it."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from tests.support.project import wait_for
from tests.support.services import required
from tests.targets.bed import read_processes


class Cluster:
    def __init__(self):
        self.conf = required("WBSWEEP_TEST_SLURM_CONF")

    def run(self, *argv):
        env = {"PATH": "/usr/bin:/bin", "SLURM_CONF": self.conf}
        return subprocess.run(
            argv, env=env, cwd="/", check=True, capture_output=True, text=True
        ).stdout.strip()

    def jobs(self, launch, states="PENDING,RUNNING,COMPLETING"):
        """The state of each of the launch's tasks, by its id."""
        rows = map(str.split, self.run("squeue", "-hr", "-t", states, "-o", "%i %T %j").splitlines())
        return {id: state for id, state, name, *_ in rows if name.startswith(launch)}

    def field(self, task, name):
        return self.run("squeue", "-h", "-t", "all", "-j", task, "-O", f"{name}:100")

    def cut_hold_short(self, task):
        """The hold that follows a requeue."""
        wait_for(lambda: self.field(task, "State") == "PENDING" and self.field(task, "Reason") == "BeginTime")
        self.run("scontrol", "update", f"JobId={task}", "StartTime=now+2")

    def kept_of_jobs(self):
        """The scripts and environments of all jobs, which Slurm keeps in files."""
        texts = []
        for path in Path(self.conf).parent.glob("state/hash.*/job.*/*"):
            with contextlib.suppress(OSError):
                texts.append(path.read_bytes().decode(errors="replace"))
        return "\n".join(texts)

    def kill_processes(self, task, and_slurms=False):
        """With `and_slurms`, also the daemon that would report the job's end."""
        array, _, number = task.partition("_")
        marks = {f"SLURM_ARRAY_JOB_ID={array}", f"SLURM_ARRAY_TASK_ID={number}", f"SLURM_CONF={self.conf}"}
        pids = {pid for pid, text in read_processes("environ").items() if marks <= set(text.split())}
        if and_slurms:
            pids |= {
                pid for pid in map(_parent, pids) if Path(f"/proc/{pid}/comm").read_text() == "slurmstepd\n"
            }
        for sent in (signal.SIGSTOP, signal.SIGKILL):  # so that none sees another die
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, sent)


def _parent(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
