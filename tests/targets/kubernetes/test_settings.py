"""The manifests that settings lead to, and what is refused before anything is created."""

import json

import pytest

FILES = "-s", "sweep.yaml", "-d", "train.yaml"


def refusal(bed, *flags, **section):
    bed.write_defaults(kubernetes=section)
    said = bed.project.run(*FILES, *flags, expect=2).stderr
    assert not list(bed.project.root.glob("sweep_history/*"))
    return " ".join(said.split())


def test_the_api_server_accepts_a_dry_run_with_every_setting(bed, project, monkeypatch):
    monkeypatch.setenv("PLANTED", "s3cret-value")
    project.grid()
    section = {
        "context": "test",
        "namespace": bed.namespace,
        "volumes": ["data:/data:ro", "runs:/scratch"],
        "cpus": 0.5,
        "memory": "2Gi",
        "node_selector": {"pool": "y"},
        "tolerations": ["nvidia.com/gpu", "team=vision:NoSchedule"],
        "service_account": "trainer",
        "pull_secrets": ["registry"],
        "labels": {"kueue.x-k8s.io/queue-name": "1e3"},
        "annotations": {"note": "it's: #1"},
        "pod_patch": {
            "priorityClassName": "low",
            "containers": [{"name": "job", "resources": {"limits": {"cpu": None, "rdma/hca": 1}}}],
        },
    }
    bed.write_defaults(kubernetes=section, secrets=["PLANTED"])

    text = project.json(*FILES, "--num-machines", 3, "--num-gpus", 2, "--dry-run")["submissions"][0]

    def accepted(kind):
        (document,) = (each for each in text.split("\n---\n") if f"\nkind: {kind}\n" in each)
        return json.loads(bed.kubectl("create", "--dry-run=server", "-o", "json", "-f", "-", text=document))

    job, secret, _ = map(accepted, ("Job", "Secret", "ConfigMap"))
    assert secret["data"] == {**secret["data"], "PLANTED": ""}
    assert [job["spec"][key] for key in ("completionMode", "completions", "parallelism")] == ["Indexed", 3, 3]
    assert job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] == "1e3"
    assert job["spec"]["template"]["metadata"]["annotations"]["note"] == "it's: #1"
    pod = job["spec"]["template"]["spec"]
    assert (pod["nodeSelector"], pod["priorityClassName"]) == ({"pool": "y"}, "low")
    assert (pod["serviceAccountName"], pod["imagePullSecrets"]) == ("trainer", [{"name": "registry"}])
    assert pod["tolerations"] == [
        {"key": "nvidia.com/gpu", "operator": "Exists"},
        {"key": "team", "operator": "Equal", "value": "vision", "effect": "NoSchedule"},
    ]
    (container,) = pod["containers"]
    assert container["resources"] == {
        "requests": {"cpu": "500m", "memory": "2Gi", "nvidia.com/gpu": "2"},
        "limits": {"memory": "2Gi", "nvidia.com/gpu": "2", "rdma/hca": "1"},
    }
    volumes = {volume.pop("name"): volume for volume in pod["volumes"]}
    mounts = {each["mountPath"]: (each["name"], each.get("readOnly")) for each in container["volumeMounts"]}
    assert volumes[mounts["/data"][0]] == {"persistentVolumeClaim": {"claimName": "data"}}
    assert (mounts["/data"][1], mounts["/scratch"]) == (True, mounts["/wbsweep/volume"])
    assert volumes[mounts["/dev/shm"][0]] == {"emptyDir": {"medium": "Memory"}}


def test_what_the_cluster_would_not_run_is_refused(bed, project):
    project.grid()
    bed.add_claim("disk", "ReadWriteOnce")
    patch = bed.settings["kubernetes"]["pod_patch"]

    assert "no context elsewhere" in refusal(bed, context="elsewhere")
    assert "no volume claim rnus. Its claims: disk, runs" in refusal(bed, volume="rnus")
    assert "ReadWriteMany" in refusal(bed, volume="disk")
    assert "hostNetwrok" in refusal(bed, pod_patch={"hostNetwrok": True})
    assert '"nobody" not found' in refusal(bed, service_account="nobody")
    assert bed.get("jobs") == []

    bed.volume.chmod(0o755)
    assert "uid 77 cannot write" in refusal(bed, pod_patch={**patch, "securityContext": {"runAsUser": 77}})

    bed.write_defaults(image="localhost/missing:1")
    assert "cannot pull the image" in project.run(*FILES, expect=2).stderr

    bed.kubectl("label", "namespace", bed.namespace, "pod-security.kubernetes.io/enforce=baseline")
    assert "violates PodSecurity" in refusal(bed)

    bed.kubectl("delete", "rolebinding", "user")
    assert "create pods/exec" in " ".join(project.run("doctor", "-d", "train.yaml", expect=1).output.split())


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"image": None}, "Pods need an image"),
        ({"kubernetes": {}}, "`volume: none`"),
        ({"kubernetes": {"volume": "runs", "memory": "512m"}}, "512Mi"),
        ({"kubernetes": {"volume": "runs", "folder": "../up"}}, "within the volume"),
        ({"kubernetes": {"volume": "runs", "volumes": ["data"]}}, "CLAIM:PATH"),
        ({"kubernetes": {"volume": "runs", "pod_patch": {"spec": {}}}}, "has no `spec`"),
        ({"link": ["data"]}, "which pods cannot see"),
        ({"method": "bayes"}, "--controller wandb"),
    ],
)
def test_what_cannot_work_is_refused_with_no_cluster(project, settings, words):
    settings = {"target": "kubernetes", "image": "image", "kubernetes": {"volume": "runs"}, **settings}
    project.commit({".gitignore": "data\n"})
    project.grid(method=settings.pop("method", "grid"))
    project.write({"train.yaml": settings, "data/file": ""})

    assert words in " ".join(project.run(*FILES, "--dry-run", expect=2).stderr.split())
