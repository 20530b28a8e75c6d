"""What is created for a batch: an Indexed Job, and a Secret and a ConfigMap that go with it."""

import base64
import json
import os
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files

import yaml

from wbsweep.agent.spec import EXIT_GAVE_UP, EXIT_PREEMPTED
from wbsweep.targets.base import Batch, Target
from wbsweep.targets.kubernetes.kubectl import Object
from wbsweep.targets.kubernetes.pod_spec import BATCH_PATH, CONTAINER, access, job_pod

LAUNCH_LABEL = "wbsweep.launch"
ACCESS_LABEL = "wbsweep.access"
SECRET_NAMES = "wbsweep.secrets"  # an annotation of the Secret: which of its values logs must not show

_FAILURES = "metadata.annotations['batch.kubernetes.io/job-index-failure-count']"
_MOST_KILLS = 6  # of one index's pods, as for their memory. Evictions and deletions are not counted.
_KEPT_S = 24 * 3600  # a finished Job that no command of ours has seen
_NO_SHELL = (127, 128)  # as container runtimes report it
_NODE_RESTARTED = 255


def short_id(launch: str) -> str:
    """The rest of an id is the sweep's name, which may not suit a name or a label."""
    return launch.partition("_")[0]


def object_name(launch: str, batch: str) -> str:
    return f"wbsweep-{short_id(launch)}-{batch}"


def job(target: Target, batch: Batch, image: str) -> Object:
    settings, name = target.settings, object_name(target.launch, batch.name)
    section, job_name = settings.kubernetes, f"{batch.name}-$(JOB_COMPLETION_INDEX)"
    container = {
        "name": CONTAINER,
        "image": image,
        "command": ["sh", f"{BATCH_PATH}/start.sh", target.mirror.root, target.job_paths.job_log(job_name)],
        "args": batch.command(job_name),
        "env": [{"name": "WBSWEEP_KILLS", "valueFrom": {"fieldRef": {"fieldPath": _FAILURES}}}],
        "envFrom": [{"secretRef": {"name": name}}],
        "volumeMounts": [{"name": "batch", "mountPath": BATCH_PATH, "readOnly": True}],
    }
    own = {"containers": [container], "volumes": [{"name": "batch", "configMap": {"name": name}}]}
    labels = {**section.labels, LAUNCH_LABEL: short_id(target.launch)}
    annotations = {**section.annotations, LAUNCH_LABEL: target.launch}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "labels": labels, "annotations": annotations},
        "spec": {
            "completionMode": "Indexed",
            "completions": len(batch.jobs),
            "parallelism": len(batch.jobs),
            "podReplacementPolicy": "Failed",  # never while the pod that it replaces is still ending
            "backoffLimitPerIndex": _MOST_KILLS,
            "podFailurePolicy": {
                "rules": [
                    {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]},
                    _on_exit("Ignore", [EXIT_PREEMPTED, _NODE_RESTARTED]),
                    _on_exit("FailIndex", [EXIT_GAVE_UP, *_NO_SHELL]),
                ]
            },
            "ttlSecondsAfterFinished": _KEPT_S,
            "template": {
                "metadata": {
                    "labels": {**labels, ACCESS_LABEL: access(settings)},
                    "annotations": annotations,
                },
                "spec": job_pod(settings, own),
            },
        },
    }


def secret(owner: Object, variables: Mapping[str, str], secret_names: Sequence[str]) -> Object:
    metadata = {**_owned_by(owner), "annotations": {SECRET_NAMES: " ".join(secret_names)}}
    data = _encoded({name: os.fsencode(value) for name, value in variables.items()})
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}


def config_map(owner: Object, parcel: Mapping[str, bytes]) -> Object:
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": _owned_by(owner),
        "data": {"start.sh": files(__package__).joinpath("start.sh").read_text()},
        "binaryData": _encoded(parcel),
    }


def as_text(objects: Sequence[Object]) -> str:
    unshared = json.loads(json.dumps(objects))  # or YAML would use anchors
    return yaml.dump_all(unshared, Dumper=_Dumper, sort_keys=False, width=1 << 30)


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Kubernetes reads more words as numbers and truths than PyYAML does, such as 1e3 and y."""
        style = "|" if "\n" in text else None if re.match(r"[A-Za-z/].", text) else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def _on_exit(action: str, statuses: list[int]) -> Object:
    return {
        "action": action,
        "onExitCodes": {"containerName": CONTAINER, "operator": "In", "values": statuses},
    }


def _owned_by(owner: Object) -> Object:
    """A Job has a uid only once it exists."""
    metadata = {key: owner["metadata"][key] for key in ("name", "labels")}
    if uid := owner["metadata"].get("uid"):
        reference = {"apiVersion": "batch/v1", "kind": "Job", "name": metadata["name"], "uid": uid}
        metadata["ownerReferences"] = [reference]
    return metadata


def _encoded(values: Mapping[str, bytes]) -> dict[str, str]:
    return {name: base64.b64encode(value).decode() for name, value in values.items()}
