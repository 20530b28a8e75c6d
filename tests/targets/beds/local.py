import os
import signal

from tests.targets.bed import BaseBed, processes_of


class Bed(BaseBed):
    def __init__(self, project, request):
        super().__init__(project, request)
        self.settings = {"target": "local"}

    def kill(self, job_id):
        os.killpg(int(job_id), signal.SIGKILL)

    def running_jobs(self, launch):
        processes = processes_of(launch)
        return [job_id for job_id in self.job_ids(launch) if job_id and int(job_id) in processes]
