"""The custom target, with Slurm's commands."""

import subprocess

from tests.support.services import required
from tests.targets.bed import BaseBed

COMMANDS = {
    "submit": 'sbatch --job-name {job_name} --output /dev/null --wrap "exec {agent_cmd}"',
    "job_id": r"Submitted batch job (\d+)",
    "state": "squeue --me --all --noheader --format '%i %j'",
    "cancel": "scancel {job_id}",
}


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


class Bed(BaseBed):
    def __init__(self, project, request):
        super().__init__(project, request)
        self.env = {"SLURM_CONF": required("WBSWEEP_TEST_SLURM_CONF")}
        self.settings = {"target": "custom", "custom": COMMANDS}

    def kill(self, job_id):
        slurm("scancel", "--full", "--signal=KILL", job_id)

    def records(self, launch):
        ids = ",".join(self.job_ids(launch))
        return slurm("sacct", "--jobs", ids, "--format=SubmitLine%2000") + slurm("scontrol", "show", "job")

    def leftovers(self, launch):
        names = slurm("squeue", "--noheader", "--format=%j").split()
        return [name for name in names if name.endswith(launch.partition("_")[0])]
