"""`python agent.pyz LAUNCH_FOLDER BATCH JOB SOURCE_FOLDER`, as the job script calls it."""

import sys

from .job import Agent
from .layout import LaunchPaths
from .spec import JobSpec

root, batch, job, source = sys.argv[1:]
paths = LaunchPaths(root)
sys.exit(Agent(JobSpec.read(paths.spec(batch)), paths, job, source).run())
