"""Does harm to one launch, and resumes it as its user would. The seed fixes what is done and when."""

import contextlib
import math
import os
import signal
import subprocess
import time

import docker

from tests.support.project import wait_for
from tests.targets.bed import processes_of


class Saboteur:
    def __init__(self, bed, disk, server, draw):
        self.bed, self.disk, self.server, self.draw = bed, disk, server, draw
        self.output = bed.project.root.parent / "launchers.log"
        self.launchers = []
        self.launch = None

    def faults(self, count):
        """In random order, and each kind once before any comes again."""
        kinds = [self.kill_trial, self.kill_agent, self.kill_job, self.kill_launcher, self.fill_disk]
        kinds += [self.stall_server, self.fail_server] if self.server else []
        rounds = (self.draw.sample(kinds, len(kinds)) for _ in range(math.ceil(count / len(kinds))))
        return [fault for faults in rounds for fault in faults][:count]

    def begin(self):
        self._start("-s", "sweep.yaml", "-d", "train.yaml")
        self.launch = wait_for(lambda: list(self.bed.project.root.glob("sweep_history/*.yaml")))[0].stem

    def resume(self):
        """Beside the last launcher, if that still runs."""
        self.launchers = [each for each in self.launchers if each.poll() is None]
        self.end_launchers(keep=1)
        return self._start("resume", "--failed")

    def end_launchers(self, keep=0):
        while len(self.launchers) > keep:
            launcher = self.launchers.pop(0)
            launcher.kill()
            launcher.wait()

    def pause(self, longest):
        time.sleep(self.draw.uniform(0, longest))

    def await_trials(self):
        """Resume until a trial runs, so that the next fault has something to hit."""
        deadline = time.monotonic() + 120
        while not self._processes("train.py"):
            assert time.monotonic() < deadline, f"no trial starts\n{self.output.read_text()[-3000:]}"
            if all(launcher.poll() is not None for launcher in self.launchers):
                self.resume()
            time.sleep(0.1)

    def kill_trial(self):
        self._strike(lambda: self._processes("train.py"), lambda pid: os.kill(pid, signal.SIGKILL))

    def kill_agent(self):
        """Or one of the helper processes that it forks."""
        self._strike(lambda: self._processes(".pyz"), lambda pid: os.kill(pid, signal.SIGKILL))

    def kill_job(self):
        self._strike(lambda: self.bed.running_jobs(self.launch), self.bed.kill)

    def kill_launcher(self):
        """While it has a job to replace."""
        self.end_launchers()
        self.kill_job()
        self.resume()
        self.pause(2.5)
        self.end_launchers()

    def fill_disk(self):
        filler = self.disk / "filler"
        with contextlib.suppress(OSError), open(filler, "wb", buffering=0) as file:
            while file.write(bytes(2**16)):
                pass
        self.resume()
        self.pause(3)
        filler.unlink()

    def stall_server(self):
        self._spoil("stall")

    def fail_server(self):
        self._spoil(self.draw.choice([429, 500, "lose"]))

    def _spoil(self, how):
        self.server.fail(how, times=2 if how == "lose" else math.inf)
        self.pause(3)
        self.server.heal()

    def _strike(self, find_victims, kill):
        choice = self.draw.random()
        while True:
            self.await_trials()
            victims = sorted(find_victims())
            with contextlib.suppress(IndexError, ProcessLookupError, docker.errors.APIError):  # it just ended
                return kill(victims[int(choice * len(victims))])

    def _processes(self, word):
        return [pid for pid, line in processes_of(self.launch).items() if word in line]

    def _start(self, *args):
        self.bed.project.left_running = True
        with open(self.output, "a") as output:
            self.launchers.append(self.bed.project.start(*args, stdout=output, stderr=subprocess.STDOUT))
        return self.launchers[-1]
