"""What is particular to the Docker target, against a real engine."""

import contextlib
import json
import secrets
import shutil
import socket
import subprocess
from dataclasses import replace
from pathlib import Path

import docker
import pytest

from tests.support.project import wait_for
from tests.support.registry import Registry
from tests.support.services import required, required_program
from tests.targets.bed import open_bed
from wbsweep.config.sections.docker import DockerSettings
from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.store.code import Code
from wbsweep.targets import gpus, open_target
from wbsweep.targets.base import Batch, Job, Placement
from wbsweep.targets.docker.container import Container

OUR_REPOSITORY = Path(__file__).parents[2]
FILES = "-s", "sweep.yaml", "-d", "train.yaml"

LOOK_AROUND = """
import json, os, pathlib, pwd, shutil
(pathlib.Path.home() / "cache").write_text("")
pathlib.Path("data/written").write_text("")
seen = {
    "ids": [os.getuid(), os.getgid()],
    "named": pwd.getpwuid(os.getuid()).pw_name == os.environ["USER"],
    "init": "init" in pathlib.Path("/proc/1/comm").read_text(),
    "shm": shutil.disk_usage("/dev/shm").total > 2**28,
    "files": [open(name).read() for name in ("data/a", "data/inner/b", ".env", "/models/c", "made")],
    "writable": os.access("/models", os.W_OK),
    "private": os.listdir("/wbsweep/private"),
}
pathlib.Path(os.environ["WBSWEEP_OUTPUT_DIR"], "seen.json").write_text(json.dumps(seen))
"""

SHOW_VERSION = """
import json, os
with open(os.environ["WBSWEEP_METRICS"], "a") as file:
    print(json.dumps({"loss": int(os.environ["VERSION"])}), file=file)
"""


@pytest.fixture
def bed(project, request):
    return open_bed("docker", project, request)


@pytest.fixture
def tag(bed):
    """A name for an image. Every image that is built with a label of that name is removed afterwards."""
    name = f"localhost/test-{secrets.token_hex(4)}"
    yield name
    for image in [name, *bed.api.images(quiet=True, filters={"label": name})]:
        with contextlib.suppress(docker.errors.NotFound):
            bed.api.remove_image(image, force=True)


def derive_image(bed, tag, *changes):
    container = bed.api.create_container(bed.image, host_config={"NetworkMode": "none"})
    bed.api.commit(container, tag, changes=[f"LABEL {tag}=1", *changes])
    bed.api.remove_container(container)


def metrics(project):
    return sorted(trial["metric"] for trial in project.status()["trials"])


def refusal(project, *flags):
    said = project.run(*FILES, *flags, expect=2).output
    assert not list(project.root.glob("sweep_history/*.yaml"))
    return " ".join(said.split())


def test_a_trial_runs_as_its_user_with_a_home_its_links_and_its_mounts(bed, project, tmp_path):
    for name in ("disk/a", "other/b", "models/c"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(name)
    (project.root / "data").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/inner").symlink_to("../other")
    project.write({".gitignore": "data\n.env\n", ".env": "dots"})
    project.grid([1], script=LOOK_AROUND)
    mine = {"mounts": [f"{tmp_path}/models:/models:ro"], "setup": ["printf made >made"], "user": "4321:8765"}
    bed.write_defaults(link=["data", ".env"], source_dir="/opt/my code", docker=mine)
    (tmp_path / "disk").chmod(0o777)

    launch = project.launch("-d", "train.yaml", umask=0)

    (output,) = project.root.glob(f".wbsweep/{launch}/trials/*/output/seen.json")
    assert json.loads(output.read_text()) == {
        "ids": [4321, 8765],
        "named": True,
        "init": True,
        "shm": True,
        "files": ["disk/a", "other/b", "dots", "models/c", "made"],
        "writable": False,
        "private": [],
    }
    assert output.stat().st_uid == (tmp_path / "disk/written").stat().st_uid == 4321
    assert bed.leftovers(launch) == []


@pytest.mark.parametrize("controller", ["local", "wandb"])
def test_the_example_runs_each_point_once_in_containers(bed, project, wandb_server, monkeypatch, controller):
    for name, value in (wandb_server.env if controller == "wandb" else {}).items():
        monkeypatch.setenv(name, value)
    shutil.copytree(OUR_REPOSITORY / "examples", project.root / "examples")
    project.commit({"sweep.yaml": (OUR_REPOSITORY / "configurations/sweep.yaml").read_text()})

    project.run(*FILES, "--image", required("WBSWEEP_TEST_WANDB_IMAGE"), "--num-machines", 2)

    trials = project.status()["trials"]
    assert len({json.dumps(trial["params"], sort_keys=True) for trial in trials}) == len(trials)
    assert len(trials) == project.json("check", "-s", "sweep.yaml")["trials"]
    assert {(trial["state"], trial["attempts"]) for trial in trials} == {("done", 1)}
    logged = sorted(run.summary["val_loss"] for run in wandb_server.runs.values())
    assert logged == (metrics(project) if controller == "wandb" else [])
    assert min(metrics(project)) < max(metrics(project))


def test_limits_hold_and_running_out_of_memory_is_the_reason_even_when_detached(bed, project):
    # The kernel kills the first trial itself. The second makes its agent the one to go.
    script = """
    import os, pathlib, sys
    if sys.argv[1] == "--x=2":
        pathlib.Path("/proc/self/oom_score_adj").write_text("0")
        for line in pathlib.Path("/proc").glob("[0-9]*/cmdline"):
            if b".pyz" in line.read_bytes():
                line.with_name("oom_score_adj").write_text("1000")
    hoard = b"x" * 2**30
    """
    project.grid([1, 2], script=script)
    bed.write_defaults(docker={"memory": "150MiB", "cpus": 0.9, "network": "none"})

    launch = project.launch("-d", "train.yaml", "--detach")

    bed.assert_nothing_is_left(launch)
    assert [(each["state"], each["reason"]) for each in project.status()["trials"]] == [
        ("failed", "out of host memory")
    ] * 2


def test_a_launch_keeps_its_image_although_the_tag_moves(bed, project, tag):
    project.grid([1, 2], script=SHOW_VERSION)
    derive_image(bed, tag, "ENV VERSION=1", 'ENTRYPOINT ["false"]')
    project.launch("-d", "train.yaml", "--image", tag)
    derive_image(bed, tag, "ENV VERSION=2")

    project.run("resume", "--all", "--yes")
    assert metrics(project) == [1, 1]
    assert {trial["attempts"] for trial in project.status()["trials"]} == {2}

    project.launch("-d", "train.yaml", "--image", tag)
    assert metrics(project) == [2, 2]


def test_a_missing_image_is_pulled_and_pinned_by_its_digest(bed, project):
    project.grid([2])
    with Registry(b"".join(bed.api.get_image(bed.image))) as registry:
        by_digest = registry.push(1)
        assert "could not pull the image" in refusal(project, "--image", f"{registry.repository}:absent")
        launched = project.run(*FILES, "--image", registry.image)
    bed.api.remove_image(registry.image)

    assert f"Pulling {registry.image}" in launched.output
    assert metrics(project) == [4]
    assert bed.record(project.status()["launch"])["image"] == by_digest


def test_the_image_is_built_from_docker_cfg_and_follows_its_edits_unless_one_is_named(bed, project, tag):
    shutil.copytree(OUR_REPOSITORY / "docker_cfg", project.root / "docker_cfg")
    dockerfile = (project.root / "docker_cfg/Dockerfile").read_text() + f"LABEL {tag}=1\n"
    project.grid([1], script=SHOW_VERSION)
    base = {"BASE_IMAGE": required("WBSWEEP_TEST_WANDB_IMAGE")}
    building = {"dockerfile": "docker_cfg/Dockerfile", "build_args": base, "network": "none"}
    bed.write_defaults(image=None, docker=building)

    project.commit({"docker_cfg/Dockerfile": dockerfile + "RUN exit 7\n"})
    assert "returned a non-zero code: 7" in refusal(project)
    for version in (1, 2):
        project.commit({"docker_cfg/Dockerfile": dockerfile + f"ENV VERSION={version}\n"})
        project.run(*FILES)
        assert metrics(project) == [version]

    derive_image(bed, tag, "ENV VERSION=3")
    named = bed.api.inspect_image(tag)["Id"]
    assert "is not built" in " ".join(project.run(*FILES, "--image", tag).output.split())
    assert (metrics(project), bed.api.inspect_image(tag)["Id"]) == ([3], named)


def test_what_cannot_work_is_refused_each_in_its_own_words(bed, project, tag, install_gpus):
    project.grid()
    install_gpus({})
    assert "no working GPU driver" in refusal(project)
    install_gpus()
    derive_image(bed, tag, "ENV PATH=/nowhere")
    assert "cannot run `sh`" in refusal(project, "--image", tag)
    project.commit({"Dockerfile": f"FROM {bed.image}\nLABEL {tag}=1\nRUN rm /usr/bin/python3*\n"})
    for message, settings in {
        "has no Python": {"image": None, "docker": {"dockerfile": "Dockerfile"}},
        "needs an image": {"image": None},
        "came from no registry": {"image": "sha256:" + "0" * 64},
        "docker.cpus is 9999": {"docker": {"cpus": 9999}},
        "is not a size": {"docker": {"memory": "32"}},
        "nowhere does not exist": {"docker": {"mounts": ["nowhere:/data"]}},
        "cannot read 'data:data'": {"docker": {"mounts": ["data:data"]}},
        "network nowhere not found": {"docker": {"network": "nowhere"}},
    }.items():
        bed.write_defaults(**settings)
        assert message in refusal(project)


def test_with_no_engine_a_launch_is_refused_but_a_dry_run_works(project, monkeypatch):
    project.grid()
    project.write({"train.yaml": {"image": "trials"}})

    assert "No Docker engine answers" in refusal(project)
    assert "No Docker engine answers" in project.run("doctor", "-d", "train.yaml", expect=1).output
    assert project.json(*FILES, "--dry-run")["submissions"][0].startswith("docker run")
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        monkeypatch.setenv("DOCKER_HOST", f"ssh://127.0.0.1:{elsewhere.getsockname()[1]}")
        assert "cannot see the folders" in refusal(project)


@pytest.fixture
def sleeper(bed, project):
    """A target, and a batch of one job that sleeps."""
    settings = Settings(target="docker", image=bed.image, docker=DockerSettings(network="none"))
    target = open_target(settings, project.root, f"{secrets.token_hex(4)}_sleeper")
    script = target.job_paths.script("b")
    project.write({script: "exec sleep 600"})
    yield target, Batch("b", ("b-0",), script, Code("0" * 40), Placement(0))
    target.release([Job("b-0")])


def test_a_container_holds_its_gpus_until_it_is_killed(bed, sleeper, install_gpus, monkeypatch):
    target, batch = sleeper
    uuids, asked, create = install_gpus({}, {}, {}), [], Container.create

    def create_without_gpus(container, engine):
        asked.extend(container.gpus)
        return create(replace(container, gpus=()), engine)

    def are_free(count):
        with contextlib.suppress(Refusal):
            return gpus.available(Settings(num_gpus=count), 1, dry_run=False)

    monkeypatch.setattr(Container, "create", create_without_gpus)
    ((job,),) = target.submit(replace(batch, placement=Placement(2)))

    assert asked == uuids[:2]
    assert are_free(1)
    assert not are_free(2)
    bed.kill(job.id)
    wait_for(lambda: are_free(3))


def test_a_job_is_not_called_ended_by_an_engine_that_cannot_know(sleeper, monkeypatch):
    target, batch = sleeper
    list(target.submit(batch))
    jobs = [Job("b-0"), Job("b-1")]  # as if the launcher had died before it recorded their ids
    assert [state.phase for state in target.states(jobs).values()] == ["running", "absent"]

    another = open_target(target.settings, target.repository, target.launch)
    monkeypatch.setattr(another.engine.api, "containers", lambda **_: [])
    monkeypatch.setitem(another.engine._info, "Name", "another-machine")
    assert another.states(jobs)["b-0"].phase == "unknown"

    monkeypatch.setenv("DOCKER_HOST", f"unix://{target.repository}/no-engine.sock")
    assert (
        open_target(target.settings, target.repository, target.launch).states(jobs)["b-0"].phase == "unknown"
    )


def test_the_current_docker_context_is_used(bed, project, monkeypatch):
    command, host = required_program("docker"), bed.env["DOCKER_HOST"]
    monkeypatch.delenv("DOCKER_HOST")
    for words in (["create", "mine", "--docker", f"host={host}"], ["use", "mine"]):
        subprocess.run([command, "context", *words], check=True, capture_output=True)
    project.grid()

    assert host in project.run("doctor", "-d", "train.yaml").output
