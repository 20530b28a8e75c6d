"""The pods that the settings describe: those of jobs, and the helper that only reaches the volume."""

import hashlib
import json
import math
import re
from typing import Any

from wbsweep.config.sections.kubernetes import NO_VOLUME, KubernetesSettings
from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.targets.kubernetes.kubectl import Object

CONTAINER = "job"
VOLUME_PATH = "/wbsweep/volume"
BATCH_PATH = "/wbsweep/batch"
HOST_LABEL = "kubernetes.io/hostname"
_AGENT_LEAVES_S = 30  # after its trials' grace period

# What a helper needs of a job's pod to be admitted, to get the image and to write as the same user.
_HELPER_POD_KEYS = (
    *("securityContext", "serviceAccountName", "automountServiceAccountToken", "imagePullSecrets"),
    *("tolerations", "priorityClassName", "hostNetwork", "hostUsers", "enableServiceLinks", "restartPolicy"),
)
_HELPER_CONTAINER_KEYS = ("name", "image", "imagePullPolicy", "securityContext")
# The other labels would take it to a GPU node, which an autoscaler may have to start.
_HELPER_NODE_LABELS = (HOST_LABEL, "kubernetes.io/arch", "kubernetes.io/os")
_HELPER_RESOURCES = {"requests": {"cpu": "50m", "memory": "64Mi"}, "limits": {"cpu": "1", "memory": "512Mi"}}


def job_pod(settings: Settings, own: Object) -> Object:
    """`own` is what one batch adds. The user's patch has the last word."""
    section = settings.kubernetes
    amounts = {"cpu": section.cpus, "memory": section.memory, section.gpu_resource: settings.num_gpus}
    resources = {name: str(amount) for name, amount in amounts.items() if amount}
    volumes, mounts = _volumes(section)
    container = {
        "name": CONTAINER,
        "image": settings.image,
        "resources": {"requests": resources, "limits": resources},
        "volumeMounts": mounts,
    }
    spec = {
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": math.ceil(settings.grace) + _AGENT_LEAVES_S,
        "enableServiceLinks": False,
        "serviceAccountName": section.service_account,
        "imagePullSecrets": [{"name": name} for name in section.pull_secrets],
        "nodeSelector": section.node_selector,
        "tolerations": list(map(_toleration, section.tolerations)),
        "containers": [container],
        "volumes": volumes,
    }
    given = {key: value for key, value in spec.items() if value not in (None, [], {})}
    return dict(_merged(_merged(given, own), section.pod_patch))


def helper_pod(settings: Settings) -> Object:
    pod = job_pod(settings, {})
    container = pod["containers"][0]
    small = {"resources": _HELPER_RESOURCES, "volumeMounts": container["volumeMounts"][:1]}
    return {
        **_only(pod, _HELPER_POD_KEYS),
        "nodeSelector": _only(pod.get("nodeSelector", {}), _HELPER_NODE_LABELS),
        "containers": [{**_only(container, _HELPER_CONTAINER_KEYS), **small}],
        "volumes": pod["volumes"][:1],
    }


def access(settings: Settings) -> str:
    """A label's value that is equal for pods which see the same volume as the same user."""
    return hashlib.sha256(json.dumps(helper_pod(settings), sort_keys=True).encode()).hexdigest()[:12]


def claims_to_mount(section: KubernetesSettings) -> list[tuple[str, str, bool]]:
    """Each with its path, and whether that is read-only."""
    mounts = []
    for entry in section.volumes:
        if not (parts := re.fullmatch(r"([^:/]+):(/[^:]*)(?::(ro|rw))?", entry)):
            raise Refusal(
                f"`kubernetes.volumes` has {entry!r}.",
                "Write CLAIM:PATH or CLAIM:PATH:ro, such as data:/data.",
            )
        mounts.append((parts[1], parts[2], parts[3] == "ro"))
    return mounts


def _volumes(section: KubernetesSettings) -> tuple[list[Object], list[Object]]:
    """The volume for launch folders comes first in both lists."""
    source: Object = {"persistentVolumeClaim": {"claimName": section.volume}}
    memory = {"medium": "Memory", **({"sizeLimit": section.shm_size} if section.shm_size else {})}
    volumes = [
        {"name": "runs", **({"emptyDir": {}} if section.volume == NO_VOLUME else source)},
        {"name": "shared-memory", "emptyDir": memory},
    ]
    mounts: list[Object] = [
        {"name": "runs", "mountPath": VOLUME_PATH},
        {"name": "shared-memory", "mountPath": "/dev/shm"},
    ]
    names = {section.volume: "runs"}  # a pod that names one claim in two volumes never starts
    for claim, path, read_only in claims_to_mount(section):
        if claim not in names:
            names[claim] = f"claim-{len(names)}"
            volumes.append({"name": names[claim], "persistentVolumeClaim": {"claimName": claim}})
        mounts.append({"name": names[claim], "mountPath": path, "readOnly": read_only})
    return volumes, mounts


def _toleration(taint: str) -> Object:
    """From the form that `kubectl taint` takes."""
    rest, _, effect = taint.partition(":")
    key, _, value = rest.partition("=")
    fields = {"key": key, "operator": "Equal" if value else "Exists", "value": value, "effect": effect}
    return {name: text for name, text in fields.items() if text}


def _merged(base: Any, patch: Any) -> Any:
    """Mappings merge and null removes a key. Lists are added to, but two entries of one name merge."""
    if isinstance(base, dict) and isinstance(patch, dict):
        both = {**base, **{key: _merged(base.get(key), value) for key, value in patch.items()}}
        return {key: value for key, value in both.items() if value is not None}
    if isinstance(base, list) and isinstance(patch, list):
        entries = {_identity(entry): entry for entry in base}
        for entry in patch:
            entries[_identity(entry)] = _merged(entries.get(_identity(entry)), entry)
        return list(entries.values())
    return patch


def _identity(entry: Any) -> object:
    """One volume may be mounted at several paths."""
    name = isinstance(entry, dict) and (entry.get("mountPath") or entry.get("name"))
    return str(name) if name else object()


def _only(mapping: Object, keys: tuple[str, ...]) -> Object:
    return {key: mapping[key] for key in keys if key in mapping}
