"""What becomes of trials when pods are deleted, evicted, killed or left waiting."""

import json
import os
import random
import shutil

import docker

from tests.support.project import wait_for
from tests.support.registry import Registry
from tests.support.services import required
from tests.support.trials import by_x

# The first attempts at 1 and 2 run until they are signalled, and then take their time to save.
SLOW_TO_LEAVE = """
def save(*_):
    tell("signalled")
    wait("saved")
    sys.exit(0)
signal.signal(signal.SIGTERM, save)
tell("started", job=os.environ["WBSWEEP_JOB"], size=os.path.getsize("weights.bin"), uid=os.getuid())
if x <= 2 and attempt == 1:
    wait("never")
log(loss=x)
tell("finished")
"""

GREEDY = """
tell("started")
if x == 1:
    held = b"x" * (600 << 20)
if x == 2:
    wait("never")
log(loss=x)
"""

DIES_AT_THE_CONFIG_MAP = """#!/bin/sh
case "$*" in
  *--filename=-) request=$(cat) ;;
  *) exec {kubectl} "$@" ;;
esac
case $request in
  *'"kind": "ConfigMap"'*) kill -KILL $PPID ;;
  *) printf %s "$request" | {kubectl} "$@" ;;
esac
"""


def jobs_of(project):
    return project.status()["jobs"]


def wait_for_job(project, index, state, words=""):
    return wait_for(lambda: (job := jobs_of(project)[index])["state"] == state and words in job["detail"])


def test_a_grid_with_a_large_snapshot_outlives_a_deleted_and_an_evicted_pod(bed, project, post):
    (project.root / "weights.bin").write_bytes(random.Random(0).randbytes(100_000_000))
    project.git("config", "core.compression", "0")
    project.grid(range(1, 7), post.script(SLOW_TO_LEAVE))
    patch = {**bed.settings["kubernetes"]["pod_patch"], "securityContext": {"runAsUser": 1234}}
    bed.write_defaults(grace=100, kubernetes={"pod_patch": patch})
    launch = project.launch("-d", "train.yaml", "--num-machines", 2, "--detach")
    post.wait_for("started", 2)

    deleted, evicted = (bed.running_pod(job)["metadata"]["name"] for job in bed.job_ids(launch))
    bed.kubectl("delete", "pod", deleted, "--wait=false")
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": evicted}}
    path = f"/api/v1/namespaces/{bed.namespace}/pods/{evicted}/eviction"
    bed.kubectl("create", "--raw", path, "-f", "-", text=json.dumps(eviction))
    post.wait_for("signalled", 2)

    # While they save, their trials are still theirs.
    project.run("resume")
    assert [job["state"] for job in jobs_of(project)] == ["running", "running"]
    assert {pod["metadata"]["name"] for pod in bed.get("pods", "wbsweep.launch")} == {deleted, evicted}
    post.open("saved")

    post.wait_for("finished", 6)  # with no command of ours running
    status = project.wait_for(done=6)
    assert post.xs("finished") == [1, 2, 3, 4, 5, 6]
    assert by_x(status, "attempts") == {1: 2, 2: 2, 3: 1, 4: 1, 5: 1, 6: 1}
    assert {(each["size"], each["uid"]) for each in post.told("started")} == {(100_000_000, 1234)}
    wait_for(lambda: project.status()["outcome"] == "done")
    bed.assert_nothing_is_left(launch)

    assert len(list(bed.volume.glob("wbsweep/snapshots/*.tar"))) == 1
    project.run("clean", launch, "--all", "--yes")
    assert [path for path in bed.volume.rglob("*") if path.lstat().st_size > 1_000_000] == []


def test_a_trial_that_runs_out_of_memory_fails_and_the_others_go_on(bed, project, post):
    project.grid([1, 2, 3], post.script(GREEDY))
    bed.write_defaults(kubernetes={"memory": "300Mi"})
    launch = project.launch("-d", "train.yaml", "--detach")
    post.wait_for("started", 2)

    # As the kernel does under cgroup v2, whichever this machine has.
    bed.kill_container(wait_for(lambda: bed.running_pod(bed.job_ids(launch)[0])))

    status = project.wait_for(failed=2, done=1)
    assert by_x(status, "reason") == {1: "out of host memory", 2: "out of host memory", 3: "done"}
    assert post.xs("started") == [1, 2, 3]


def test_status_explains_a_pod_that_waits_and_stop_ends_single_jobs(bed, project, post):
    project.grid(
        [1, 2, 3, 4], post.script('tell("started", gpus=os.environ["CUDA_VISIBLE_DEVICES"]); wait()')
    )
    setup = [f"echo once >>{post.folder}/setup"]
    bed.write_defaults(grace=1, setup=setup, kubernetes={"gpu_resource": "example.com/gpu"})
    launch = project.launch("-d", "train.yaml", "--num-machines", 3, "--num-gpus", 2, "--detach")

    assert sorted(each["gpus"] for each in post.wait_for("started", 4)) == ["0", "0", "1", "1"]
    # A node may take seconds to report that a pod runs.
    wait_for(lambda: sorted(job["state"] for job in jobs_of(project)) == ["queued", "running", "running"])
    waiting, first, second = sorted(jobs_of(project), key=lambda job: job["state"])
    assert "Insufficient example.com/gpu" in project.run("status").stdout

    project.run("stop", "--job", waiting["name"])
    project.run("stop", "--job", first["id"])
    states = {job["name"]: job["state"] for job in jobs_of(project)}
    assert states == {waiting["name"]: "ended", first["name"]: "ended", second["name"]: "running"}

    wait_for(lambda: bed.get("jobs", "wbsweep.launch")[0]["status"].get("succeeded") == 2)
    assert (post.folder / "setup").read_text() == "once\n" * 2
    wait_for(lambda: not bed.get("jobs,pods", "!wbsweep.launch"))  # the helper leaves by itself

    post.open()
    wait_for(lambda: project.status()["outcome"] != "running")
    assert sorted(by_x(project.status()).values()) == ["done", "done", "stopped", "stopped"]
    assert len(post.told("started")) == 4
    bed.assert_nothing_is_left(launch)


def test_a_failed_setup_gets_no_second_pod(bed, project, post):
    project.grid()
    bed.write_defaults(
        kubernetes={"setup": [f"echo once >>{post.folder}/setup", "echo no such wheel; exit 9"]}
    )

    launched = project.run("-s", "sweep.yaml", "-d", "train.yaml", "--wait", expect=1)

    assert "no such wheel" in launched.output
    assert "status 9" in launched.output
    assert (post.folder / "setup").read_text() == "once\n"
    assert "no such wheel" in project.run("logs").stdout


def test_a_launch_stays_with_its_cluster_when_the_kubeconfig_moves_on(bed, project, post):
    project.grid([1], post.script('tell("started"); wait()'))
    launch = project.launch("-d", "train.yaml", "--detach")
    post.wait_for("started")
    config = json.loads(bed.kubeconfig.read_text())

    config["contexts"].append(
        {"name": "other", "context": {**config["contexts"][0]["context"], "namespace": "x"}}
    )
    bed.kubeconfig.write_text(json.dumps({**config, "current-context": "other"}))
    assert [job["state"] for job in jobs_of(project)] == ["running"]

    cluster = {"name": "test", "cluster": {"server": "https://127.0.0.1:9"}}
    bed.kubeconfig.write_text(json.dumps({**config, "clusters": [cluster]}))
    assert "This launch's server is" in project.run("resume", expect=2).stderr

    bed.kubeconfig.write_text(json.dumps(config))
    bed.kubectl("delete", "job", "-l", "wbsweep.launch")
    wait_for_job(project, 0, "ended", "its Job is gone")
    post.open()
    project.run("resume", "--wait")
    assert by_x(project.status(), "attempts") == {1: 2}
    bed.assert_nothing_is_left(launch)


def test_a_launch_keeps_its_image_although_the_tag_moves(bed, project, post):
    project.grid([1], post.script('tell("ran", version=os.environ["VERSION"])'))
    with docker.APIClient(required("WBSWEEP_TEST_DOCKER_HOST")) as engine:
        saved = b"".join(engine.get_image(required("WBSWEEP_TEST_IMAGE")))
    with Registry(saved) as registry:
        bed.write_defaults(image=registry.image, kubernetes={"pod_patch": {"hostNetwork": True}})
        by_digest = registry.push(1)
        first = project.launch("-d", "train.yaml", "--wait")
        registry.push(2)  # while the node has the old one under that tag

        project.launch("-d", "train.yaml", "--wait")
        project.run("resume", first, "--all", "--yes", "--wait")

    assert [each["version"] for each in post.told("ran")] == ["1", "2", "1"]
    assert by_digest in bed.record(first)["batches"][0]["submissions"][0]


def test_resume_makes_up_for_a_launcher_that_died_after_creating_the_job(bed, project, tmp_path):
    project.grid()
    dying = tmp_path / "kubectl"
    dying.write_text(DIES_AT_THE_CONFIG_MAP.format(kubectl=shutil.which("kubectl")))
    dying.chmod(0o755)

    project.run(
        "-s", "sweep.yaml", "-d", "train.yaml", env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}, expect=-9
    )

    launch = project.status()["launch"]
    assert sorted(each["kind"] for each in bed.objects(launch) if each["kind"] != "Pod") == ["Job", "Secret"]
    project.run("resume", "--wait")
    assert by_x(project.status(), "attempts") == {1: 1, 2: 1, 3: 1}
    bed.assert_nothing_is_left(launch)


def test_status_explains_a_queue_a_quota_an_image_and_memory(bed, project, wandb_server, monkeypatch):
    for name, value in wandb_server.env.items():
        monkeypatch.setenv(name, value)
    project.grid()
    greedy = "exec python3 -c 'b\"x\" * (600 << 20)'"
    bed.write_defaults(kubernetes={"volume": "none", "memory": "200Mi", "setup": [greedy]})
    bed.kubectl("create", "quota", "small", "--hard=pods=0")
    wait_for(lambda: bed.get("quota")[0]["status"].get("used"))
    launch = project.launch("-d", "train.yaml", "--detach")
    (job,) = (each["metadata"]["name"] for each in bed.get("jobs", "wbsweep.launch"))

    wait_for_job(project, 0, "queued", "exceeded quota: small")
    bed.kubectl("patch", "job", job, "-p", '{"spec": {"suspend": true}}')
    wait_for_job(project, 0, "queued", "until a queue admits it")
    bed.kubectl("delete", "quota", "small")
    bed.kubectl("patch", "job", job, "-p", '{"spec": {"suspend": false}}')
    wait_for_job(project, 0, "queued", "out of memory at its limit of 200Mi")
    project.run("stop")
    bed.assert_nothing_is_left(launch)

    project.launch("-d", "train.yaml", "--image", "localhost/missing:1", "--detach")
    wait_for_job(project, 0, "queued", "cannot pull the image")
