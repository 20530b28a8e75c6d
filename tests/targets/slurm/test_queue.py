"""Submitting, waiting and ending, on the test bed's cluster."""

import os
import subprocess
import venv

import pytest

from tests.support.project import TRAIN, wait_for
from tests.support.services import required_program
from tests.targets.slurm.trainers import GATED, launch, outcomes, secrets_left

TIMED = f"""{TRAIN}
import time
with open(os.environ["TIMES"], "a", buffering=1) as file:
    print(1, file=file)
    time.sleep(0.3)
    print(-1, file=file)
"""


@pytest.fixture
def gate(tmp_path, monkeypatch):
    monkeypatch.setenv("GATE", str(tmp_path / "gate"))
    return tmp_path / "gate"


@pytest.fixture
def most_at_once(tmp_path, monkeypatch):
    monkeypatch.setenv("TIMES", str(tmp_path / "times"))
    steps = lambda: list(map(int, (tmp_path / "times").read_text().split()))  # noqa: E731
    return lambda: max(sum(steps()[:end]) for end in range(len(steps())))


def test_one_array_gives_each_trial_its_own_gpu_in_the_users_environment(
    bed, project, cluster, gate, tmp_path
):
    venv.create(tmp_path / "my env")
    (tmp_path / "toolkit").write_text("#%Module\nsetenv TOOLKIT 12.4\n")
    project.grid(range(4), script=f"import os, sys; print(os.environ['TOOLKIT'], sys.prefix)\n{GATED}")
    resources = {"gpu_type": "a100", "cpus_per_gpu": 2, "memory_per_gpu": "1G", "constraint": "fast"}
    naming = {"account": "lab", "comment": "it's $HOME", "exclude": ["n1"], "sbatch_args": ["--nice=7"]}
    software = {"modules": [str(tmp_path / "toolkit")], "venv": "../my env"}
    bed.write_defaults(num_gpus=2, num_machines=2, slurm=resources | naming | software)

    launch_id = launch(project)
    wait_for(lambda: project.run("logs").stdout.count(" with ") == 4)
    logs, shown = (
        project.run("logs").stdout,
        cluster.run("scontrol", "show", "job", bed.job_ids(launch_id)[0]),
    )
    gate.touch()

    devices = {line.partition(" on ")[2] for line in logs.splitlines() if " with " in line}
    assert len(devices) == 4
    assert all(device[-2:] in (" 0", " 1", " 2", " 3") for device in devices)
    assert logs.count(f"12.4 {tmp_path}/my env") == 4
    assert len({id.partition("_")[0] for id in bed.job_ids(launch_id)}) == 1
    for setting in (
        "CPUs/Task=4",
        "gpu:a100:2",
        "Features=fast",
        "Comment=it's $HOME",
        "ExcNodeList=n1",
        "Nice=7",
    ):
        assert setting in shown
    scripts = [*project.root.glob(".wbsweep/*/jobs/*.sbatch"), *project.root.glob(".wbsweep/*/jobs/*.bash")]
    subprocess.run([required_program("shellcheck"), *scripts], check=True)
    bed.assert_nothing_is_left(launch_id)


@pytest.mark.parametrize(
    ("flags", "cause", "mend"),
    [
        (["--slurm.qos=small", "--num-machines=4"], "QOSMaxSubmitJobPerUserLimit", "slurm.max_queued_jobs"),
        (["--slurm.qos=small", "--slurm.time=2h"], "QOSMaxWallDurationPerJobLimit", "Lower `slurm.time`"),
        (["--slurm.time=2-0"], "the partition main allows 1-00:00:00", "Lower `slurm.time`"),
        (["--slurm.partition=nowhere"], "no such partition", "slurm.partition"),
        (["--num-gpus=5"], "no node of the partition", "--num-gpus"),
    ],
)
def test_what_slurm_would_refuse_is_refused_before_the_sweep_is_made(
    bed, project, wandb_server, flags, cause, mend
):
    project.grid(range(4))

    said = project.run("-s", "sweep.yaml", "-d", "train.yaml", *flags, env=wandb_server.env, expect=2).stderr

    assert cause in said
    assert mend in said
    assert not wandb_server.sweeps
    assert not (project.root / ".wbsweep").exists()


def test_short_jobs_are_split_into_arrays_and_throttled(bed, project, most_at_once):
    project.grid(range(19), script=TIMED)

    launch_id = launch(project, "--trials-per-job=1", "--num-machines=3", "--wait")

    assert outcomes(project) == [("done", 1, "done")] * 19
    assert [id.partition("_")[2] for id in bed.job_ids(launch_id)] == list(map(str, [*range(16), 0, 1, 2]))
    assert most_at_once() <= 3
    last = list(bed.record(launch_id)["batches"][0]["jobs"])[-1]
    assert "No work is left" in project.run("logs", "--job", last).stdout


def test_jobs_submit_those_that_found_no_room(
    bed, project, cluster, reserve, wrap, most_at_once, monkeypatch
):
    reserve("small")
    wrap("squeue", 'exec /usr/bin/squeue --qos=small "$@"')  # other tests' jobs are this user's too
    monkeypatch.setenv("HF_TOKEN", "a secret")
    project.grid(range(6), script=TIMED)
    bed.write_defaults(slurm={"qos": "small", "max_queued_jobs": 3})
    other = cluster.run("sbatch", "--parsable", "--hold", "--qos=small", "--time=1", "--wrap=true")
    try:
        launch_id = launch(project, "--trials-per-job=1", "--num-machines=4")
        assert list(map(bool, bed.job_ids(launch_id))) == [True] * 2 + [False] * 4
        assert "Submitted" not in project.run("resume").output
        wait_for(lambda: len(cluster.jobs(launch_id, "COMPLETED")) == 6)
    finally:
        cluster.run("scancel", other)

    assert secrets_left() == []
    assert outcomes(project) == [("done", 1, "done")] * 6
    assert most_at_once() <= 2


def test_a_last_job_that_finds_no_room_for_the_next_comes_back(bed, project, cluster, reserve, wrap):
    reserve("small")
    wrap("squeue", 'exec /usr/bin/squeue --qos=small "$@"')
    project.grid(range(2))
    bed.write_defaults(slurm={"qos": "small", "max_queued_jobs": 2})
    other = cluster.run("sbatch", "--parsable", "--hold", "--qos=small", "--time=1", "--wrap=true")
    try:
        launch_id = launch(project, "--trials-per-job=1")
        wait_for(lambda: cluster.field(bed.job_ids(launch_id)[0], "RestartCnt") != "0")
    finally:
        cluster.run("scancel", other)
    bed.assert_nothing_is_left(launch_id)

    assert outcomes(project) == [("done", 1, "done")] * 2


def test_a_lost_reply_doubles_nothing_and_a_partial_submission_is_resumed(bed, project, cluster, wrap):
    wrap(
        "sbatch",
        'case $* in *--test-only*) exec /usr/bin/sbatch "$@" ;; esac\n'
        '[[ $* == *+16* ]] || /usr/bin/sbatch --hold "$@" >/dev/null\n'
        "echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1",
    )
    project.grid(range(18))

    said = project.run("-s", "sweep.yaml", "-d", "train.yaml", "--num-machines=18", expect=1).stderr
    wrap("sbatch", 'exec /usr/bin/sbatch --hold "$@"')
    project.run("resume")
    project.run("resume")

    assert "Socket timed out" in said
    assert "Submitted 16 of 18 jobs" in said
    launch_id = project.status()["launch"]
    assert set(cluster.jobs(launch_id)) == set(filter(None, bed.job_ids(launch_id)))
    assert len(cluster.jobs(launch_id)) == 18
    assert "JobHeld" in project.run("status").stdout


def test_waiting_jobs_leave_with_the_last_trial(bed, project, cluster, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "a secret")
    project.grid(range(4))
    bed.write_defaults(slurm={"sbatch_args": ["--hold"]})
    launch_id = launch(project, "--num-machines=2")
    project.run("add", "--num-machines=1")

    cluster.run("scontrol", "release", bed.job_ids(launch_id)[0])
    bed.assert_nothing_is_left(launch_id)

    assert secrets_left() == []
    assert project.json("status")["counts"]["done"] == 4


def test_jobs_wait_in_slurm_for_the_smoke_test(bed, project, cluster, gate, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "a secret")
    project.grid(range(3), script=GATED)

    failing = launch(project, "--num-machines=3", "--smoke-test")
    project.wait_for(running=1)
    assert sorted(cluster.jobs(failing).values()) == ["PENDING", "PENDING", "RUNNING"]
    gate.write_text("broken")
    bed.assert_nothing_is_left(failing)
    assert secrets_left() == []
    assert project.status()["counts"].items() >= {"failed": 1, "pending": 2}.items()

    gate.unlink()
    passing = launch(project, "--num-machines=3", "--smoke-test", "--smoke-test-time=1")
    project.wait_for(running=3)
    gate.touch()
    bed.assert_nothing_is_left(passing)


def test_a_bayes_search_has_its_controller_inside_a_job(bed, project, cluster):
    project.grid(method="bayes", run_cap=4, parameters={"x": {"min": -1.0, "max": 1.0}})
    bed.write_defaults(offline=True, slurm={"sbatch_args": ["--hold"]})

    launch_id = launch(project, "--num-machines=2")
    assert bed.left_behind(launch_id) == bed.job_ids(launch_id)  # and no process
    cluster.run("scontrol", "release", ",".join(bed.job_ids(launch_id)))
    bed.assert_nothing_is_left(launch_id)

    assert outcomes(project) == [("done", 1, "done")] * 4


def test_a_folder_that_the_node_cannot_see_is_reported(bed, project, cluster, wrap):
    wrap("sbatch", 'exec /usr/bin/sbatch "${@/#--output=/--output=/not-mounted}"')
    project.grid()

    said = project.run("-s", "sweep.yaml", "-d", "train.yaml", "--wait", expect=1).output
    diagnosis = project.run("doctor", "-d", "train.yaml", expect=1).output

    assert "the node may not see" in said
    assert "a job could not write in" in diagnosis


def test_a_job_that_slurm_does_not_list_has_ended_only_when_that_is_sure(bed, project, cluster, wrap, gate):
    project.grid([1, 2], script=GATED)
    launch_id = launch(project, "--num-machines=2")
    tasks = bed.job_ids(launch_id)
    project.wait_for(running=2)
    wait_for(lambda: all(cluster.run("sacct", "-n", "-j", task) for task in tasks))
    running = [("running", 1, None)] * 2

    wrap("squeue", "echo 'squeue: error: Unable to contact slurm controller' >&2; exit 1")
    assert outcomes(project) == running
    wrap("squeue", "")  # as a cache from before the launch would answer
    assert outcomes(project) == running

    bed.kill(tasks[0])
    wrap("sacct", f'/usr/bin/sacct "$@" | sed -E "/^{tasks[0]}/s/FAILED|RUNNING|PENDING/OUT_OF_MEMORY/"')
    assert {reason for *_, reason in outcomes(project)} == {"out of host memory", None}

    bed.kill(tasks[1])
    wrap("sacct", "echo Slurm accounting storage is disabled >&2; exit 1")
    for path in project.root.glob(".wbsweep/*/jobs/*"):
        os.utime(path, (0, 0))
    assert {reason for *_, reason in outcomes(project)} == {"out of host memory", "lost"}


def test_the_users_own_slurm_variables_neither_hide_jobs_nor_get_lost(bed, project, cluster, gate, wrap):
    wrap("sbatch", f'env >{gate}.env; exec /usr/bin/sbatch "$@"')
    project.grid([1], script=f"import os; os.environ['DATABASE']\n{GATED}")
    flags = "-s", "sweep.yaml", "-d", "train.yaml"
    bed.write_defaults(slurm={"time": None})
    assert "allows 1-00:00:00" in project.run(*flags, env={"SBATCH_TIMELIMIT": "2-0"}, expect=2).stderr
    assert "does not answer" in project.run(*flags, env={"SBATCH_CLUSTERS": "other"}, expect=2).stderr

    env = {"SBATCH_WCKEY": "ours", "SBATCH_WAIT": "1", "SQUEUE_NAMES": "other", "SLURM_JOB_ID": "1"}
    launch(project, env={**env, "DATABASE": "postgres://me:planted@db/runs", "SBATCH_CLUSTERS": "test"})
    project.wait_for(running=1)

    assert [job["state"] for job in project.json("status", env=env)["jobs"]] == ["running"]
    assert "SBATCH_WCKEY=ours" in gate.with_suffix(".env").read_text()
    assert "planted@db" not in cluster.kept_of_jobs()
