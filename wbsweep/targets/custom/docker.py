"""The Docker target with a `docker run` command of the user's own."""

import math
import re
import shlex

from wbsweep.config.sections.custom import CustomSettings
from wbsweep.targets.base import Batch, Needs, Placement
from wbsweep.targets.custom.submit_command import with_options
from wbsweep.targets.custom.target import CustomTarget
from wbsweep.targets.templates import Command, fill

_RUN = re.compile(r"\bdocker\s+(?:container\s+)?run\b")
_LABEL = "wbsweep.job_name"


class DockerByCommand(CustomTarget):
    on_this_machine = True
    poll_s = 1
    section = "docker"

    @property
    def commands(self) -> CustomSettings:
        docker, seconds = self.settings.docker, math.ceil(self.settings.grace) + 10
        return CustomSettings(
            submit=docker.submit,
            state=f"docker ps --filter label={_LABEL} --format '{{{{.Label \"{_LABEL}\"}}}}'",
            cancel=f"docker stop -t {seconds} $(docker ps --quiet --filter label={_LABEL}={{job_name}})",
            setup=docker.setup,
        )

    def check(self, needs: Needs) -> Placement:
        self._template()
        return super().check(needs)

    def submit_command(self, batch: Batch, job: str) -> str:
        values = self.values(batch, job)
        options = ["--label", f"{_LABEL}={values['job_name']}"]
        for path in (values["runs_dir"], values["secrets_dir"], *batch.links.values()):
            options += ["--volume", f"{path}:{path}"]
        return fill(self._template(), {**values, "options": Command(shlex.join(options))})

    def _template(self) -> str:
        return with_options("docker.submit", self.settings.docker.submit or "", _RUN, "docker run")
