"""The custom target, with Docker's commands."""

import json

import docker

from tests.support.services import required
from tests.targets.bed import BaseBed

COMMANDS = {
    "submit": "docker run --detach --rm --name {job_name} --network host"
    " -v {runs_dir}:{runs_dir} -v {secrets_dir}:{secrets_dir} {docker_image} {agent_cmd}",
    "state": "docker ps --format '{{.Names}}'",
    "cancel": "docker stop {job_id}",
}


class Bed(BaseBed):
    def __init__(self, project, request):
        super().__init__(project, request)
        self.env = {"DOCKER_HOST": required("WBSWEEP_TEST_DOCKER_HOST")}
        self.settings = {"target": "custom", "image": required("WBSWEEP_TEST_IMAGE"), "custom": COMMANDS}
        self.api = docker.APIClient(self.env["DOCKER_HOST"])
        request.addfinalizer(self.api.close)

    def kill(self, job_id):
        self.api.kill(job_id)

    def records(self, launch):
        return json.dumps([self.api.inspect_container(container) for container in self.leftovers(launch)])

    def leftovers(self, launch):
        return self.api.containers(all=True, filters={"name": launch.partition("_")[0]})
