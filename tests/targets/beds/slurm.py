from tests.targets.bed import BaseBed
from tests.targets.slurm.cluster import Cluster


class Bed(BaseBed):
    def __init__(self, project, request):
        super().__init__(project, request)
        self.cluster = Cluster()
        self.env = {"SLURM_CONF": self.cluster.conf}
        self.settings = {"target": "slurm", "slurm": {"time": "20m"}}
        project.left_running = True

    def kill(self, job_id):
        self.cluster.kill_processes(job_id)

    def records(self, launch):
        shown = (self.cluster.run("scontrol", "-d", "show", "job", id) for id in self.cluster.jobs(launch))
        return "\n".join([*shown, self.cluster.kept_of_jobs()])

    def leftovers(self, launch):
        return list(self.cluster.jobs(launch))
