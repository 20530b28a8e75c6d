import json

import docker

from tests.support.services import required
from tests.targets.bed import BaseBed


class Bed(BaseBed):
    def __init__(self, project, request):
        super().__init__(project, request)
        self.env = {"DOCKER_HOST": required("WBSWEEP_TEST_DOCKER_HOST")}
        self.image = required("WBSWEEP_TEST_IMAGE")
        self.settings = {"target": "docker", "image": self.image, "docker": {"network": "host"}}
        self.api = docker.APIClient(self.env["DOCKER_HOST"])
        request.addfinalizer(self.api.close)

    def kill(self, job_id):
        self.api.kill(job_id)

    def running_jobs(self, launch):
        return [container["Id"] for container in self.containers(launch) if container["State"] == "running"]

    def containers(self, launch):
        return self.api.containers(all=True, filters={"label": f"wbsweep.launch={launch}"})

    def records(self, launch):
        return json.dumps([self.api.inspect_container(container) for container in self.containers(launch)])

    def leftovers(self, launch):
        return [container["Names"] for container in self.containers(launch)]
