"""`python agent.pyz TASK LAUNCH_FOLDER BATCH JOB ARGUMENT...`, as the job script calls it."""

import os
import sys

from .job import Agent
from .layout import LaunchPaths
from .masking import Masker
from .spec import JobSpec

task, root, batch, job, *arguments = sys.argv[1:]
paths = LaunchPaths(root)
spec = JobSpec.read(paths.spec(batch))
masker = Masker(os.environ[name] for name in spec.secrets if name in os.environ)
masker.file(paths.job_log(job))  # `setup` may have printed a secret; for the task "mask" that is all

if task == "run":
    sys.exit(Agent(spec, paths, job, arguments[0], masker).run())
if task == "serve":
    from .file_server import serve

    serve(paths.trials, arguments[0], int(arguments[1]))
