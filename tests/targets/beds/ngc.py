import json
import os

from tests.support import ngc_server
from tests.targets.bed import BaseBed


class Bed(BaseBed):
    def __init__(self, project, request):
        super().__init__(project, request)
        self.ngc = ngc_server.NgcServer(request.getfixturevalue("tmp_path_factory").mktemp("ngc"))
        request.addfinalizer(self.ngc.close)
        self.env = {"PATH": f"{self.ngc.program.parent}:{os.environ['PATH']}"}
        section = {"workspace": ngc_server.WORKSPACE, "ace": ngc_server.ACE}
        self.settings = {"target": "ngc", "image": ngc_server.IMAGE, "gpus_per_trial": 0.5, "parallel": 1}
        self.settings["ngc"] = section

    def write_defaults(self, **settings):
        """The user has also made the NGC secret."""
        names = ["WANDB_API_KEY", *settings.get("secrets", ())]
        self.ngc.secrets["wbsweep"] = {name: os.environ[name] for name in names if name in os.environ}
        super().write_defaults(**settings)

    def kill(self, job_id):
        self.ngc.jobs[int(job_id)].end("TASK_LOST", "KILL")

    def records(self, launch):
        """What the team can read: the requests, the workspace and the results."""
        folders = (self.ngc.workspace, self.ngc.folder / "results")
        files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
        return json.dumps(self.ngc.submits) + "".join(path.read_text(errors="replace") for path in files)

    def leftovers(self, launch):
        return [job.id for job in self.ngc.jobs.values() if job.is_live]
