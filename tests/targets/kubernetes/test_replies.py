"""What is made of kubectl's answers, of kinds that a cluster of one node does not give."""

import json
import random

import pytest

from tests.support.damage import without_some
from wbsweep.config.sections.kubernetes import KubernetesSettings
from wbsweep.config.settings import Settings
from wbsweep.errors import WbsweepError
from wbsweep.targets.base import Job
from wbsweep.targets.kubernetes import checks
from wbsweep.targets.kubernetes.image import by_digest
from wbsweep.targets.kubernetes.kubectl import Kubectl
from wbsweep.targets.kubernetes.states import Observed

NAME, THEN, DIGEST = "wbsweep-k3f9qa2m-b", "2025-01-01T00:00:00Z", "@sha256:" + "ab" * 32
OURS = {"batch.kubernetes.io/job-name": NAME, "batch.kubernetes.io/job-completion-index": "1"}
# What the API leaves out when it is empty.
OPTIONAL = {
    *(
        "annotations",
        "deletionTimestamp",
        "nodeName",
        "resources",
        "limits",
        "conditions",
        "message",
        "reason",
    ),
    *("containerStatuses", "initContainerStatuses", "state", "imageID", "suspend", "lastTimestamp"),
    *("completedIndexes", "failedIndexes"),
}


@pytest.fixture
def kubectl(monkeypatch, tmp_path):
    """It answers `get KINDS` with `replies[KINDS]`."""
    kubectl = Kubectl(KubernetesSettings(), tmp_path / "place")
    kubectl.replies = {}
    monkeypatch.setattr(kubectl, "call", lambda _, kinds, *__: kubectl.replies[kinds])
    monkeypatch.setattr("time.sleep", lambda _: None)
    return kubectl


def listing(*items):
    return json.dumps({"kind": "List", "items": items})


def state(kubectl):
    return Observed(kubectl, "k3f9qa2m_scan").state(Job("b-1", f"{NAME}-1"))


def some_metadata(name, labels, chance):
    deleted = {"deletionTimestamp": THEN} if chance.random() < 0.3 else {}
    return {
        "name": name,
        "uid": "u",
        "labels": labels,
        "annotations": {},
        "creationTimestamp": THEN,
        **deleted,
    }


def some_conditions(kinds, chance):
    states = ("True", "False", "Unknown")
    return [{"type": kind, "status": chance.choice(states), "reason": "R", "message": "m"} for kind in kinds]


def some_job(chance):
    status = {key: chance.choice(["0", "0,2-3", "0-2"]) for key in ("completedIndexes", "failedIndexes")}
    return {
        "kind": "Job",
        "metadata": some_metadata(NAME, {}, chance),
        "spec": {"completions": 4, "suspend": chance.random() < 0.3},
        "status": {**status, "conditions": some_conditions(["FailureTarget", "Failed"], chance)},
    }


def some_pod(chance):
    states = [
        {"running": {}},
        {"waiting": {"reason": chance.choice(["ErrImagePull", "ContainerCreating", "New"]), "message": "m"}},
        {"terminated": {"exitCode": chance.choice([0, 137]), "reason": "OOMKilled", "message": "m"}},
    ]
    names = chance.sample(["job", "sidecar"], 2)
    containers = [{"name": name, "resources": {"limits": {"memory": "1Gi"}}} for name in names]
    return {
        "kind": "Pod",
        "metadata": some_metadata("pod", chance.choice([OURS, OURS, {"copied": "labels"}]), chance),
        "spec": {"nodeName": "node", "containers": containers},
        "status": {
            "phase": chance.choice(["Pending", "Running", "Unknown", "New", "Succeeded", "Failed", "Failed"]),
            "conditions": some_conditions(["PodScheduled", "Ready", "DisruptionTarget"], chance),
            "containerStatuses": [{"name": name, "state": chance.choice(states)} for name in names],
        },
    }


def test_a_job_is_over_only_when_it_has_no_pod_and_will_get_none(kubectl):
    chance, phases = random.Random(0), set()
    event = {"involvedObject": {"uid": "u"}, "reason": "FailedCreate", "message": "m", "lastTimestamp": THEN}
    for _ in range(3000):
        jobs = without_some([some_job(chance) for _ in range(chance.random() < 0.9)], OPTIONAL, chance)
        pods = without_some([some_pod(chance) for _ in range(chance.randrange(3))], OPTIONAL, chance)
        events = without_some([event, event], OPTIONAL, chance)
        kubectl.replies = {"jobs,pods": listing(*jobs, *pods), "events": listing(*events)}

        found = state(kubectl)

        phases.add(found.phase)
        if found.over:
            ours = {pod["status"]["phase"] for pod in pods if pod["metadata"]["labels"] == OURS}
            assert ours <= {"Succeeded", "Failed"}
            for job in jobs:
                signs = ("deletionTimestamp", '"0-2"', '"Failed", "status": "True"')
                assert any(sign in json.dumps(job) for sign in signs)
    assert phases == {"queued", "running", "unknown", "ended"}


def test_what_is_not_a_whole_list_is_an_error_and_not_an_empty_one(kubectl):
    whole = listing(some_job(random.Random(0)))
    others = ["<html>", "{}", "null", '{"kind": "Status", "code": 404}', '{"items": null}']
    for text in [*others, *(whole[:end] for end in range(len(whole)))]:
        kubectl.replies["jobs,pods"] = text
        with pytest.raises(WbsweepError, match="cannot be read"):
            state(kubectl)


def test_doctor_counts_gpus_as_kubernetes_writes_them(kubectl):
    nodes = [{"status": {"allocatable": {"nvidia.com/gpu": count}}} for count in ("1", "8", "1k")]
    kubectl.replies["nodes"] = listing(*nodes, {"status": {}})

    assert checks.check_gpus(kubectl, Settings(num_gpus=2)) == "2 nodes with 2 or more"


@pytest.mark.parametrize(
    ("name", "reported", "repository"),
    [
        ("python:3.12", f"docker.io/library/python{DIGEST}", "python"),
        ("docker.io/lab/train", f"docker-pullable://lab/train{DIGEST}", "docker.io/lab/train"),
        ("registry.test:5000/train", f"registry.test:5000/train{DIGEST}", "registry.test:5000/train"),
        ("registry.test/train:1", f"mirror.test/train{DIGEST}", None),
        ("train:1", f"docker.io/library/import-2025-01-01{DIGEST}", None),
        ("train:1", DIGEST[1:], None),
    ],
)
def test_only_a_digest_that_other_nodes_can_pull_is_kept(name, reported, repository):
    assert by_digest(name, reported) == (repository and repository + DIGEST)
