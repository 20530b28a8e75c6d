"""What the custom target makes of the user's commands. The contract suite runs it on Slurm and Docker."""

import os
import signal
from pathlib import Path

import pytest

from tests.support.project import wait_for
from tests.support.services import required
from tests.targets.bed import processes_of

LAUNCH = ("-s", "sweep.yaml", "-d", "train.yaml")
HANGS_ONCE = "import os, time\ntime.sleep(600 * (os.environ['WBSWEEP_ATTEMPT'] == '1'))"


def use(project, settings=(), **commands):
    project.left_running = True
    project.write({"train.yaml": {"target": "custom", "custom": commands, **dict(settings)}})


def secret_files():
    return list(Path.home().glob(".local/state/wbsweep/secrets/*/*"))


def test_a_submit_command_alone_is_enough_and_may_stay_in_the_foreground(project):
    project.grid([1, 2], script=HANGS_ONCE)
    use(project, {"secrets": ["PLANTED"], "num_machines": 2}, submit="env >seen-{job_name}; {agent_cmd}")
    env = {"PLANTED": "the planted secret"}

    launch = project.launch("-d", "train.yaml", env=env)

    project.wait_for(running=2)
    assert [env["PLANTED"] in path.read_text() for path in project.root.glob("seen-*")] == [False, False]
    job = next(project.root.glob("seen-*")).name.removeprefix("seen-").rpartition("-")[0]
    starter = next(pid for pid, line in processes_of(launch).items() if f".start {job}" in line)
    os.killpg(os.getpgid(starter), signal.SIGKILL)
    assert f"resume --gone {job}" in project.run("resume", env=env).stdout
    project.run("resume", "--gone", job, env=env)
    project.wait_for(done=1, running=1)

    project.run("stop")
    assert project.status()["counts"]["stopped"] == 1
    assert secret_files() == []


def test_a_job_that_fails_before_its_agent_ends_the_wait(project):
    project.grid()
    use(project, submit="{agent_cmd} &", setup=["echo no such module; false"])

    assert "no such module" in project.run(*LAUNCH, "--wait", expect=1).output


def test_resume_submits_what_a_failed_submit_left_and_bayes_runs_inside_a_job(project):
    project.grid(method="bayes", run_cap=4, parameters={"x": {"min": 0.0, "max": 1.0}})
    use(project, submit="test -e open || { echo the queue is closed; exit 7; }\n{agent_cmd} &")

    said = project.run(*LAUNCH, expect=1).stderr
    assert "status 7" in said
    assert "the queue is closed" in said
    assert secret_files() == []

    project.write({"open": ""})
    project.run("resume", "--wait")
    assert project.status()["counts"]["done"] == 4
    assert secret_files() == []


def test_a_state_command_that_fails_looks_elsewhere_or_cuts_ids_short_frees_no_trial(project):
    project.grid([1], script=HANGS_ONCE)
    submit = "echo 'job 1 of 1' >&2; printf 'job 123456'; {agent_cmd} &"
    use(project, submit=submit, job_id=r"job (\d+)", state="cat queue | sort")
    assert "No such file" in project.run(*LAUNCH, expect=2).stderr

    project.write({"queue": "123456 R"})
    project.launch("-d", "train.yaml")
    project.wait_for(running=1)
    project.write({"queue": ""})
    assert "listed only for user" in project.run("resume", env={"DOCKER_HOST": "another"}).stdout
    (project.root / "queue").unlink()
    assert "may still run" in project.run("resume").stdout
    project.run("stop")

    project.write({"queue": "1234* R"})
    assert "does not list it" in project.run(*LAUNCH, expect=1).stderr
    assert "may still run" in project.run("resume").stdout
    assert [(trial["state"], trial["attempts"]) for trial in project.status()["trials"]] == [("running", 1)]


def test_a_foreground_command_may_wait_in_a_queue_and_fail_there(project):
    project.grid()
    waits = "echo {job_name} >queue; until [ -e refused ]; do sleep 0.1; done; : >queue; exit 1; {agent_cmd}"
    project.write({"queue": ""})
    use(project, submit=waits, state="cat queue")

    project.launch("-d", "train.yaml")
    assert "queued" in project.run("status").stdout

    project.write({"refused": ""})
    wait_for(lambda: "its submit command failed" in project.run("status", expect=None).stdout)


@pytest.mark.parametrize(
    ("commands", "said"),
    [
        ({}, "needs a submit command"),
        ({"submit": "qsub job.sh"}, "lacks {agent_cmd}"),
        ({"submit": "qsub -N {jobname} {agent_cmd}"}, "Did you mean {job_name}"),
        ({"submit": "run {docker_image} {agent_cmd}"}, "`image` is not set"),
        ({"submit": "{agent_cmd}", "job_id": "("}, "no regular expression"),
        ({"submit": "{agent_cmd}", "state": "qstat {job_id}"}, "must list all"),
    ],
)
def test_a_faulty_template_is_refused(project, commands, said):
    project.grid()
    use(project, **commands)

    assert said in project.run(*LAUNCH, expect=2).stderr
    assert not (project.root / ".wbsweep").exists()


def test_the_old_scripts_run_cmd_docker_works(project, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", required("WBSWEEP_TEST_DOCKER_HOST"))
    monkeypatch.setenv("PLANTED", "the planted secret")
    script = f"import os\nassert os.environ['PLANTED'] and open('data/set.txt')\n{HANGS_ONCE}"
    project.write({".gitignore": "data\n", "data/set.txt": ""})
    project.grid([1, 2], script=script)
    command = (
        "docker run --rm --network none -v {launch_dir}:{launch_dir} {docker_image} bash -c '{agent_cmd}'"
    )
    settings = {"image": required("WBSWEEP_TEST_IMAGE"), "secrets": ["PLANTED"], "link": ["data"]}
    project.write({"train.yaml": {**settings, "num_machines": 2, "docker": {"run_cmd_docker": command}}})

    launch = project.launch("-d", "train.yaml", "--detach")
    project.wait_for(running=2)
    project.run("stop")
    assert project.status()["counts"]["stopped"] == 2
    project.run("resume")

    assert project.status()["counts"]["done"] == 2
    wait_for(lambda: not processes_of(launch))
    assert secret_files() == []
