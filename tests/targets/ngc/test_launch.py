"""Launches through NVIDIA's client, against a stand-in that runs each job in a container."""

import json
import os

from tests.support.ngc_server import LISTED_LATE, LOST_REPLY
from tests.support.project import TRAIN, wait_for

LAUNCH = ("-s", "sweep.yaml", "-d", "train.yaml")
# Each trial waits for three others, so the grid ends only if four jobs are at work together.
MEETING = """
import json, os, sys, time
meeting = os.path.join(os.environ["WBSWEEP_OUTPUT_DIR"], "../../../meeting")
with open(meeting, "a") as file:
    print(os.environ["WBSWEEP_JOB"], sys.argv[1], len(os.environ.get("WANDB_API_KEY", "")), file=file)
while len(open(meeting).readlines()) < 4:
    time.sleep(0.1)
with open(os.environ["WBSWEEP_METRICS"], "a") as file:
    print(json.dumps({"loss": 1}), file=file)
"""


def wait_for_jobs(ngc):
    wait_for(lambda: not any(job.is_live for job in ngc.jobs.values()))


def test_a_grid_runs_on_four_jobs_with_the_key_as_an_ngc_secret(bed, ngc, project, wandb_server, monkeypatch):
    for name, value in wandb_server.env.items():
        monkeypatch.setenv(name, value)
    commit = project.grid(range(9), script=MEETING)
    section = {
        "org": "acme",
        "team": "lab",
        "job_name": "ml-model.{sweep_hash} {commit}",
        "datasets": ["123:/data"],
        "ports": [8888, "ssh:22/TCP"],
        "total_runtime": "1d2h",
        "preempt": "RESUMABLE",
        "mount": "/ws",
    }
    bed.write_defaults(target=None, num_gpus=2, ngc=section)
    command = (*LAUNCH, "--target", "NGC", "--num-machines", 4, "--ngc.priority", "low")

    del ngc.secrets["wbsweep"]
    refusal = project.run(*command, expect=2).stderr
    assert "ngc user secret create wbsweep" in refusal
    assert '--pair "WANDB_API_KEY:YOUR_WANDB_KEY"' in refusal
    assert "secret create" in project.run("doctor", "-d", "train.yaml", "--target", "ngc", expect=1).stdout
    assert (ngc.uploads, wandb_server.sweeps) == ([], {})

    ngc.secrets["wbsweep"] = {"WANDB_API_KEY": wandb_server.key}
    launch = project.json(*command)["launch"]
    wait_for_jobs(ngc)

    assert project.status()["counts"]["done"] == 9
    ran = [line.split() for line in (ngc.workspace / "wbsweep" / launch / "meeting").read_text().splitlines()]
    assert sorted(point for _, point, _ in ran) == [f"--x={x}" for x in range(9)]
    assert len({job for job, _, _ in ran}) == len(ngc.submits) == 4
    assert {int(length) for _, _, length in ran} == {len(wandb_server.key)}
    assert wandb_server.key not in bed.records(launch)
    request = ngc.submits[0]
    assert request["name"] == f"ml-model.{launch[:8]} {commit[:8]}"
    assert (request["aceInstance"], request["jobPriority"]) == ("dgx1v.32g.2.norm", "LOW")
    assert request["runPolicy"] == {"preemptClass": "RESUMABLE", "totalRuntimeSeconds": 26 * 3600}
    assert [port["containerPort"] for port in request["portMappings"]] == [8888, 22]
    assert [dataset["containerMountPoint"] for dataset in request["datasetMounts"]] == ["/data"]
    for job in ngc.jobs.values():
        assert {path.suffix for path in job.result.iterdir() if path.name != "joblog.log"} == {
            ".log",
            ".jsonl",
        }
    assert "ngc cannot delete" in project.run("clean", launch, "--yes").stdout


def test_no_job_is_paid_for_twice_and_resume_submits_the_rest(bed, ngc, project):
    project.grid(range(4))
    ngc.holds_jobs = True
    ngc.on_submit = [429, LOST_REPLY, None, 403, 403]

    failed = project.run(*LAUNCH, "--num-machines", 4, expect=1)

    assert "made-up refusal" in failed.stderr
    assert "Submitted 2 of 4" in failed.stderr
    launch = project.status()["launch"]
    assert sorted(filter(None, bed.job_ids(launch))) == ["1001", "1002"]

    # The reply is lost and the list is down, so the launcher cannot know, and must not try again.
    ngc.on_submit = [LOST_REPLY]
    with project.start("resume") as resuming:
        wait_for(lambda: len(ngc.jobs) == 3)
        ngc.lists_fail = True
        assert "Submitted 0 of 2" in resuming.communicate()[1]
    ngc.lists_fail = False
    ngc.on_submit = [LISTED_LATE]
    project.run("resume")

    assert [job.status for job in ngc.jobs.values()] == [*["QUEUED"] * 3, "KILLED_BY_USER", "QUEUED"]
    for job in ngc.jobs.values():
        if job.status == "QUEUED":
            job.start()
    wait_for_jobs(ngc)
    assert [(trial["state"], trial["attempts"]) for trial in project.status()["trials"]] == [("done", 1)] * 4


def test_uploads_are_made_once_and_outlive_being_cut_short_or_damaged(ngc, project):
    project.grid()
    ngc.holds_jobs = True
    ngc.cut_upload("snapshots/")
    project.launch("-d", "train.yaml")
    (upload,) = (ngc.workspace / "wbsweep/snapshots").glob("*.upload")
    whole = next((project.root / ".wbsweep/snapshots").glob("*.tar")).stat().st_size
    assert upload.stat().st_size == whole * 3 // 2

    os.truncate(upload, whole)
    ngc.jobs[1001].start()
    wait_for_jobs(ngc)
    assert "is missing or damaged" in project.run("status", expect=None).output

    ngc.holds_jobs = False
    project.run("resume")
    wait_for_jobs(ngc)
    assert project.status()["counts"]["done"] == 3

    before = len(ngc.uploads)
    ngc.cut_upload("orders/")
    project.launch("-d", "train.yaml")
    wait_for_jobs(ngc)
    assert project.status()["counts"]["done"] == 3
    assert [name for name in ngc.uploads[before:] if name.endswith(".upload") and "/jobs/" not in name] == []


def test_a_job_may_clone_and_ngcs_own_log_tells_why_one_did_not_start(ngc, project, git_daemon):
    project.grid()
    project.git("push", "-q", git_daemon, "main")
    project.write({"train.py": TRAIN.replace("** 2", "** 3")})
    ngc.holds_jobs = True
    launch = project.launch("-d", "train.yaml", "--clone-url", git_daemon, "--only-committed", "false")
    next((ngc.workspace / "wbsweep" / launch).glob("jobs/*.start")).unlink()
    ngc.jobs[1001].start()
    wait_for_jobs(ngc)
    assert "No such file" in project.run("logs", "--job", 1001).stdout

    ngc.holds_jobs = False
    project.run("resume")
    wait_for_jobs(ngc)

    assert sorted(trial["metric"] for trial in project.status()["trials"]) == [1, 8, 27]
    assert [name for name in ngc.uploads if "snapshots" in name] == []


def test_stop_believes_only_the_state_and_a_preempted_job_goes_on(ngc, project):
    script = "import os, time\ntime.sleep(600 * (os.environ['WBSWEEP_ATTEMPT'] == '1'))"
    project.grid([1], script=script)
    project.launch("-d", "train.yaml")
    job = ngc.jobs[1001]
    project.wait_for(running=1)
    job.end("PREEMPTED")
    wait_for_jobs(ngc)
    project.run("resume")
    assert len(ngc.jobs) == 1
    job.start()
    wait_for_jobs(ngc)
    assert [(trial["state"], trial["attempts"]) for trial in project.status()["trials"]] == [("done", 2)]

    ngc.holds_jobs = ngc.kills_fail = True
    project.launch("-d", "train.yaml")
    with project.start("stop") as stopping:
        assert "Stopping 1 job" in stopping.stdout.readline()
        lists = ngc.lists
        wait_for(lambda: ngc.lists >= lists + 2)
        assert stopping.poll() is None
        ngc.jobs[1002].status = "KILLED_BY_ADMIN"
        assert "1 job ended" in stopping.communicate()[0]


def test_the_old_scripts_run_cmd_ngc_works(bed, ngc, project):
    project.grid()
    command = """
        ngc batch run --name {job_name} --image {docker_image} --instance {ngc_instance} --ace ace-1 \\
          --workspace {workspace}:/ws --result /out --order 7 --commandline 'cd /tmp && {agent_cmd}'
    """
    section = {"run_cmd_ngc": command, "num_machines": 2, "num_gpus": 4, "ace": None}
    bed.write_defaults(ngc=section)
    assert "`ngc.mount`" in project.run(*LAUNCH, expect=2).stderr

    bed.write_defaults(ngc={**section, "mount": "/ws"})
    launch = project.launch("-d", "train.yaml")
    wait_for_jobs(ngc)

    assert project.status()["counts"]["done"] == 3
    assert bed.job_ids(launch) == ["1001", "1002"]
    assert [(each["jobOrder"], each["aceInstance"]) for each in ngc.submits] == [(7, "dgx1v.32g.4.norm")] * 2


def test_what_the_account_lacks_is_refused_with_its_mend(bed, ngc, project):
    project.grid()
    for flags, said in {
        ("--workspace", "other"): "ngc workspace create --name other",
        ("--ngc.ace", "ace-2"): "is on the ACE ace-1",
        ("--image", "acme/lab/trainer:2"): "has no image acme/lab/trainer:2",
        ("--num-gpus", 3): "dgx1v.32g.4.norm",
        ("--ngc.total-runtime", "31d"): "720h",
    }.items():
        assert said in project.run(*LAUNCH, *flags, expect=2).stderr
    assert (ngc.uploads, ngc.submits) == ([], [])
    findings = json.dumps(project.json("doctor", "-d", "train.yaml", "--workspace", "other", expect=1))
    assert "ngc workspace create" in findings


def test_an_upload_that_takes_too_long_leaves_no_wandb_sweep(ngc, project, wandb_server):
    project.grid()
    ngc.secrets["wbsweep"] = {"WANDB_API_KEY": wandb_server.key}

    said = project.run(*LAUNCH, "--upload-timeout", 0.001, env=wandb_server.env, expect=1).stderr

    assert "Raise `ngc.upload_timeout`" in said
    assert (wandb_server.sweeps, ngc.submits) == ({}, [])
