"""The stand-in's jobs. Each is a container that sees nothing of this machine but its mounts."""

import os
import secrets
import subprocess
import threading

from tests.support.environment import NOBODY_LISTENS

NO_TELEMETRY = {"WANDB_ERROR_REPORTING": "false", "WANDB__STATS_COREWEAVE_METADATA_BASE_URL": NOBODY_LISTENS}


class StandInJob:
    def __init__(self, job_id, request, variables, folder, docker_host, image):
        self.id, self.request, self.status = job_id, request, "QUEUED"
        self.result = folder / "results" / str(job_id)
        self.container = f"ngc-stand-in-{secrets.token_hex(4)}"
        self._docker, self._image, self._folder = ["docker", "-H", docker_host], image, folder
        self._variables = {**NO_TELEMETRY, **variables}
        self._ends_as = self._thread = None

    @property
    def is_live(self):
        return self.status in ("RUNNING", "PENDING_TERMINATION")

    def describe(self):
        return {
            "id": self.id,
            "aceName": self.request["aceName"],
            "jobDefinition": self.request,
            "labels": {"userLabels": {"values": self.request.get("userLabels", [])}},
            "jobStatus": {"status": self.status},
        }

    def start(self):
        self.result.mkdir(parents=True, exist_ok=True)
        mounts = {self.request["resultContainerMountPoint"]: self.result}
        for each in self.request["workspaceMounts"]:
            mounts[each["containerMountPoint"]] = self._folder / "workspace"
        options = [f"--volume={source}:{place}" for place, source in mounts.items()]
        options += [f"--env={name}" for name in self._variables]
        command = ["run", "--rm", "--network=host", f"--name={self.container}", *options, self._image]
        with open(self.result / "joblog.log", "ab") as log:
            process = subprocess.Popen(
                [*self._docker, *command, "bash", "-c", self.request["command"]],
                env={"PATH": os.environ["PATH"], **self._variables},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.status, self._ends_as = "RUNNING", None
        self._thread = threading.Thread(target=self._wait, args=(process,))
        self._thread.start()

    def end(self, status, signal="TERM"):
        """Returns once the signal is sent."""
        if not self.is_live:
            self.status = status if self.status in ("QUEUED", "PREEMPTED") else self.status
            return
        self._ends_as = status
        while self._thread.is_alive():  # its container may not be there yet
            kill = [*self._docker, "kill", f"--signal={signal}", self.container]
            if subprocess.run(kill, capture_output=True).returncode == 0:
                break
            self._thread.join(0.2)

    def close(self):
        self.end("KILLED_BY_SYSTEM", "KILL")
        if self._thread:
            self._thread.join()

    def _wait(self, process):
        failed = process.wait()
        self.status = self._ends_as or ("FAILED" if failed else "FINISHED_SUCCESS")
