"""The controller process has another home on each of these targets."""

import pytest

from tests.support.project import TRAIN
from tests.targets.bed import open_bed

HANG_ONCE_IF_HIGHEST = """
import time
time.sleep(600 * (args["x"] == "8" and os.environ["WBSWEEP_ATTEMPT"] == "1"))
"""


@pytest.mark.parametrize("target", ["docker", "slurm"])
def test_bayes_runs_detached_stops_and_resumes(project, request, target):
    bed = open_bed(target, project, request)
    project.grid(range(1, 9), TRAIN + HANG_ONCE_IF_HIGHEST, method="bayes")
    launch = project.launch("-d", "train.yaml", "--num-machines", 2, "--detach")
    project.wait_for(done=7, running=1)
    project.run("stop")
    bed.assert_nothing_is_left(launch)
    project.run("resume", "--wait")
    assert sorted(trial["metric"] for trial in project.status()["trials"]) == [x * x for x in range(1, 9)]
    bed.assert_nothing_is_left(launch)
