"""From a laptop, as an ordinary user who cannot read the laptop's files, with jobs in Apptainer."""

import os
import secrets
import shutil
import subprocess
from pathlib import Path

from tests.support.services import required
from tests.targets.beds import slurm


class Bed(slurm.Bed):
    def __init__(self, project, request):
        super().__init__(project, request)
        self.home = Path(f"~{required('WBSWEEP_TEST_SLURM_USER')}").expanduser()
        self.runs_dir = self.home / f"it's 100%j, {secrets.token_hex(4)}"
        self.env = {"PATH": required("WBSWEEP_TEST_SSH_BIN") + os.pathsep + os.environ["PATH"]}
        self.settings["image"] = required("WBSWEEP_TEST_ROOTFS")
        self.settings["slurm"] |= {"host": "login", "runs_dir": f"~/{self.runs_dir.name}"}
        request.addfinalizer(self._close)

    def leftovers(self, launch):
        return [*super().leftovers(launch), *self.home.glob(f".local/state/wbsweep/secrets/{launch}.*")]

    def _close(self):
        self.project.left_running = False  # or a later `stop` would connect again
        for socket in Path.home().glob(".local/state/wbsweep/ssh/*"):
            subprocess.run(["ssh", "-S", socket, "-O", "exit", "login"], capture_output=True)
        shutil.rmtree(self.runs_dir, ignore_errors=True)
