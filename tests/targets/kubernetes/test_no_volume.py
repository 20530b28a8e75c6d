"""With `volume: none`, the code travels in a ConfigMap or is cloned, and W&B knows of the trials."""

import random

import pytest

from tests.support.project import wait_for
from tests.support.trials import by_x, files_under

TRAIN = 'tell("ran", key=os.environ["WANDB_API_KEY"], size=os.path.getsize("data.bin"))'
FILES = "-s", "sweep.yaml", "-d", "train.yaml"


@pytest.fixture(autouse=True)
def server(wandb_server, monkeypatch):
    for name, value in wandb_server.env.items():
        monkeypatch.setenv(name, value)
    return wandb_server


def test_small_code_travels_in_a_config_map_and_the_log_outlives_its_pod(bed, project, post, server):
    (project.root / "data.bin").write_bytes(random.Random(0).randbytes(650_000))
    project.grid([1, 2, 3], post.script(TRAIN))
    bed.write_defaults(kubernetes={"volume": "none"}, setup=['echo "the key is $WANDB_API_KEY"'])

    launch = project.launch("-d", "train.yaml", "--num-machines", 2, "--detach")
    wait_for(lambda: [job["state"] for job in project.status()["jobs"]] == ["ended", "ended"])

    assert post.xs("ran") == [1, 2, 3]
    assert {(each["key"], each["size"]) for each in post.told("ran")} == {(server.key, 650_000)}
    for run in server.runs.values():  # as wandb would have, which the image lacks
        run.state, run.summary = "finished", {"loss": run.params["x"] * 10}
    status = project.status()
    assert (by_x(status, "metric"), status["troubles"]) == ({1: 10, 2: 20, 3: 30}, [])
    bed.assert_nothing_is_left(launch)
    assert "the key is ***" in project.run("logs").stdout
    assert [path for path, text in files_under(project.root).items() if server.key.encode() in text] == []
    assert list(bed.volume.iterdir()) == []


def test_large_code_is_refused_unless_the_pods_clone_it(bed, project, post, server):
    (project.root / "data.bin").write_bytes(random.Random(0).randbytes(3_000_000))
    project.grid([1], post.script(TRAIN))
    bed.write_defaults(kubernetes={"volume": "none"})

    assert "--clone-url" in project.run(*FILES, expect=2).stderr
    assert "from a sweep on W&B" in project.run(*FILES, "--controller", "local", expect=2).stderr
    assert (server.sweeps, bed.get("jobs", "wbsweep.launch")) == ({}, [])
    assert list(project.root.glob("sweep_history/*")) == []

    project.git("clone", "-q", "--bare", ".", post.folder / "remote.git")
    project.launch("-d", "train.yaml", "--clone-url", post.folder / "remote.git", "--detach")
    assert [each["size"] for each in post.wait_for("ran")] == [3_000_000]


def test_a_pod_on_a_node_that_is_lost_is_unknown_until_the_user_vouches_for_it(bed, project, request):
    """With no volume, and an image that is named by digest, no helper is needed."""
    project.grid()
    node = f"lost-{bed.namespace}"
    bed.create("Node", node)
    request.addfinalizer(lambda: bed.kubectl("delete", "node", node))
    bed.write_defaults(kubernetes={"volume": "none", "pod_patch": {"nodeName": node}})
    project.launch("-d", "train.yaml", "--image", f"localhost/any@sha256:{'0' * 64}", "--detach")
    wait_for(lambda: bed.get("pods"))

    bed.kubectl("delete", "pods", "--all", "--grace-period=1", "--wait=false")

    job = wait_for(lambda: (job := project.status()["jobs"][0])["state"] == "unknown" and job)
    assert f"its node {node} may be lost" in job["detail"]
    assert "Submitted" not in project.run("resume").output
    assert "Submitted 1 job" in project.run("resume", "--gone", job["name"]).output
    bed.kubectl("delete", "jobs", "--all")
    project.left_running = False
