"""Time limits, preemption and failing nodes, on the test bed's cluster."""

import os
import signal
import subprocess
from pathlib import Path

from tests.support.project import wait_for
from tests.targets.slurm.trainers import (
    CHECKPOINTING,
    GATED,
    launch,
    outcomes,
    secrets_left,
    wait_for_attempt,
)


def warn(cluster, task):
    """What Slurm does when the time limit is near."""
    cluster.run("scancel", "--batch", "--signal=USR1", task)


def preempt(cluster):
    cluster.run("sbatch", "--wait", "--partition=urgent", "--cpus-per-task=16", "-o/dev/null", "--wrap=true")


def running_task(cluster, launch_id):
    (task,) = cluster.jobs(launch_id, "RUNNING")
    return task


def test_a_trial_outlasts_a_warning_a_requeue_and_a_preemption(bed, project, cluster, reserve, monkeypatch):
    reserve("contested")
    monkeypatch.setenv("PLANTED", "kept through requeues")
    project.grid([3], script=f"import os; os.environ['PLANTED']\n{CHECKPOINTING}")
    bed.write_defaults(secrets=["PLANTED"], slurm={"partition": "requeued", "signal": "SIGUSR2"})
    launch_id = launch(project)
    (task,) = bed.job_ids(launch_id)

    wait_for_attempt(project, 1)
    warn(cluster, task)
    wait_for(lambda: "BeginTime" in project.run("status").stdout)
    assert outcomes(project) == [("pending", 1, "preempted")]
    cluster.cut_hold_short(task)
    wait_for_attempt(project, 2)
    cluster.run("scontrol", "requeue", task)
    cluster.cut_hold_short(task)
    wait_for_attempt(project, 3)
    preempt(cluster)
    bed.assert_nothing_is_left(launch_id)

    assert secrets_left() == []  # with no command run since the job ended
    assert outcomes(project) == [("done", 4, "done")]
    assert "after ['SIGUSR2', 'SIGTERM', 'SIGTERM']" in project.run("logs").stdout
    assert cluster.jobs(launch_id, "all") == {task: "COMPLETED"}
    assert cluster.field(task, "RestartCnt") == "3"


def test_a_trial_saves_in_the_grace_time_of_a_preemption(bed, project, cluster, reserve):
    reserve("contested")
    project.grid([1], script=CHECKPOINTING)
    bed.write_defaults(slurm={"partition": "cancelled", "signal": "SIGUSR2", "requeue": False})
    cluster.run("scontrol", "update", "PartitionName=cancelled", "GraceTime=60")
    try:
        launch_id = launch(project)
        wait_for_attempt(project, 1)
        wait_for(lambda: "grace" in cluster.run("squeue", "--steps", "--partition=cancelled"))
        preempt(cluster)
    finally:
        cluster.run("scontrol", "update", "PartitionName=cancelled", "GraceTime=0")
    bed.assert_nothing_is_left(launch_id)

    assert "after ['SIGUSR2']" in project.run("logs").stdout
    assert outcomes(project) == [("done", 2, "done")]


def test_a_job_comes_back_once_although_its_trainer_requeues_it_too(bed, project, cluster):
    project.grid([1, 0], script=CHECKPOINTING)
    bed.write_defaults(env={"MEDDLE": "1"})
    launch_id = launch(project)
    (task,) = bed.job_ids(launch_id)

    wait_for_attempt(project, 1)
    warn(cluster, task)
    wait_for(lambda: cluster.jobs(launch_id) == {task: "PENDING"})
    assert outcomes(project)[1] == ("pending", 0, None)  # no trial starts after the warning
    cluster.cut_hold_short(task)
    bed.assert_nothing_is_left(launch_id)

    assert outcomes(project) == [("done", 2, "done"), ("done", 1, "done")]
    assert (list(cluster.jobs(launch_id, "all")), cluster.field(task, "RestartCnt")) == ([task], "1")


def test_where_requeueing_is_forbidden_jobs_are_chained_up_to_a_bound(bed, project, cluster, reserve, wrap):
    reserve("contested")
    wrap("sbatch", 'exec /usr/bin/sbatch "${@/#--requeue/--no-requeue}"')
    project.grid([9, 8], script=CHECKPOINTING)
    bed.write_defaults(max_restarts=2, slurm={"partition": "cancelled"})
    launch_id = launch(project)

    wait_for_attempt(project, 1)
    warn(cluster, running_task(cluster, launch_id))
    wait_for_attempt(project, 2)
    preempt(cluster)
    wait_for_attempt(project, 3)
    warn(cluster, running_task(cluster, launch_id))
    bed.assert_nothing_is_left(launch_id)

    assert outcomes(project) == [("failed", 3, "preempted"), ("pending", 0, None)]
    assert "limit of max_restarts" in project.run("status").output
    assert sorted(cluster.jobs(launch_id, "all").values()) == ["COMPLETED", "FAILED", "PREEMPTED"]


def test_cancelled_jobs_stay_away_and_no_trial_that_exits_0_is_done(bed, project, cluster, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "not listed under secrets")
    quick_to_exit = 'set -u; trap "exit 0" TERM; : "$HF_TOKEN"; mkfifo f; echo waiting; read -r _ <>f'
    project.grid(range(24), command=["bash", "-c", quick_to_exit])
    launch_id = launch(project, "--num-machines=3", "--parallel=8")
    wait_for(lambda: project.run("logs").stdout.count("waiting") == 24)
    assert "not listed under secrets" not in bed.records(launch_id)

    cluster.run("scancel", bed.job_ids(launch_id)[0].partition("_")[0])
    bed.assert_nothing_is_left(launch_id)

    assert secrets_left() == []
    assert outcomes(project) == [("pending", 1, "preempted")] * 24


def test_jobs_can_be_queued_during_a_maintenance(bed, project, cluster, reserve):
    reserve("doomed")
    project.grid([1])
    cluster.run("scontrol", "update", "NodeName=doomed[1-2]", "State=DRAIN", "Reason=a test")
    try:
        said = project.run("-s", "sweep.yaml", "-d", "train.yaml", "--slurm.partition=doomed").output
    finally:
        cluster.run("scontrol", "update", "NodeName=doomed[1-2]", "State=RESUME")

    assert "wait until they are back" in said
    project.wait_for(done=1)


def test_trials_go_on_elsewhere_when_their_node_dies(bed, project, cluster, reserve, tmp_path):
    reserve("doomed")
    project.grid([1, 2], script=GATED)
    bed.write_defaults(env={"GATE": str(tmp_path / "gate")}, slurm={"partition": "doomed", "cpus": 2})
    launch_id = launch(project)
    project.wait_for(running=1)
    other = launch(project, "--count=1", "--slurm.requeue=false")
    project.wait_for(running=1)
    tasks = [running_task(cluster, each) for each in (launch_id, other)]
    (node,) = {cluster.field(task, "NodeList") for task in tasks}

    try:
        os.kill(int(Path(cluster.conf).with_name(f"slurmd-{node}.pid").read_text()), signal.SIGKILL)
        for task in tasks:
            cluster.kill_processes(task, and_slurms=True)
        cluster.run("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=killed by a test")
        (tmp_path / "gate").touch()
        wait_for(lambda: outcomes(project) == [("pending", 1, "node failure")])
        project.run("resume", other, "--wait")
        bed.assert_nothing_is_left(launch_id)
    finally:
        cluster.run("scontrol", "update", f"NodeName={node}", "State=RESUME")
        testbed = {**os.environ, "WBSWEEP_TESTBED": str(Path(cluster.conf).parents[1])}
        script = Path(__file__).parents[2] / "testbed/slurm.sh"
        subprocess.run([script, "start"], env=testbed, check=True, stdout=subprocess.DEVNULL)

    assert outcomes(project) == [("done", 2, "done")]
    assert [trial["attempts"] for trial in project.status(launch_id)["trials"]] == [2, 1]
    assert project.status(launch_id)["counts"]["done"] == 2
