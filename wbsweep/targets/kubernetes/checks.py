"""What is refused before anything is created, and what `doctor` looks at."""

import re
from collections.abc import Iterator

from wbsweep.config.sections.kubernetes import NO_VOLUME
from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.targets.base import Needs
from wbsweep.targets.kubernetes import manifests
from wbsweep.targets.kubernetes.kubectl import Kubectl, KubectlError, Object, read
from wbsweep.targets.kubernetes.pod_spec import HOST_LABEL, claims_to_mount, job_pod

_OLDEST = (1, 29)  # before it, an index cannot fail alone
_RIGHTS = {
    "jobs": ("create", "list", "patch", "delete"),
    "pods": ("list", "delete"),
    "secrets": ("create",),
    "configmaps": ("create", "list", "patch"),
}


def check_settings(settings: Settings) -> None:
    section = settings.kubernetes
    if not settings.image:
        raise Refusal("Pods need an image.", "Name one with --image, or in `image`.")
    if not section.volume:
        raise Refusal(
            "Pods need a volume for the launch folder, and `kubernetes.volume` names none.",
            "Name one of `kubectl get pvc`. With `volume: none`, only what trials log to W&B is kept.",
        )
    if not re.fullmatch(r"[\w-][\w.-]*(/[\w-][\w.-]*)*/?", section.folder):
        raise Refusal(
            f"`kubernetes.folder` is {section.folder!r}.",
            "Give a plain path within the volume, such as me/runs.",
        )
    for name, size in (("memory", section.memory), ("shm_size", section.shm_size)):
        # To Kubernetes, 512m is half a byte.
        if size and not re.fullmatch(r"\d+(\.\d+)?[MGT]i?", size):
            raise Refusal(f"`kubernetes.{name}` is {size!r}.", "Write it as Kubernetes does: 512Mi or 32Gi.")
    patch = section.pod_patch
    if "spec" in patch or "metadata" in patch:
        raise Refusal(
            "`kubernetes.pod_patch` is merged into the pods' spec, so it has no `spec` or `metadata`.",
            "Give it the keys from below `spec`. `kubernetes.labels` and `annotations` set the metadata.",
        )
    for key in ("containers", "volumes"):
        entries = patch.get(key, [])
        if not (
            isinstance(entries, list) and all(isinstance(each, dict) and "name" in each for each in entries)
        ):
            raise Refusal(
                f"`kubernetes.pod_patch.{key}` must be a list of entries that each have a `name`.",
                "The container that runs the trials is named `job`.",
            )
    claims_to_mount(section)


def check_needs(settings: Settings, needs: Needs) -> None:
    if needs.links:
        raise Refusal(
            f"`link` names {', '.join(needs.links)} on this machine, which pods cannot see.",
            "Put the data on a volume, mount it with `kubernetes.volumes`, and give trials that path.",
        )
    if settings.kubernetes.volume == NO_VOLUME:
        name_one = "Name a claim in `kubernetes.volume`"
        if needs.controller != "wandb":
            raise Refusal(
                "Without a volume, pods can get their trials only from a sweep on W&B.",
                f"{name_one}, or log in to W&B and pass --controller wandb.",
            )
        if settings.smoke_test:
            raise Refusal(
                "Without a volume, a smoke test cannot report.", f"{name_one}, or drop --smoke-test."
            )
    if needs.controller_process:
        raise Refusal(
            "Under the local controller this search needs a process that runs beside the jobs, "
            "and wbsweep installs nothing in a cluster.",
            "Pass --controller wandb, or use a grid or a random search with --count and no early stopping.",
        )


def check_server(kubectl: Kubectl) -> str:
    place = kubectl.place
    try:
        version = read(kubectl.call("version", "--output=json"), Object)["serverVersion"]["gitVersion"]
    except KubectlError as error:
        raise Refusal(
            f"Cannot reach the cluster of the context {place.context}. {error.cause}",
            "Connect and log in until `kubectl get pods` works.",
        ) from None
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST:
        raise Refusal(f"The cluster runs Kubernetes {version}, and wbsweep needs {_OLDEST[0]}.{_OLDEST[1]}.")
    return f"Kubernetes {version}, context {place.context}, namespace {place.namespace}"


def check_claims(kubectl: Kubectl, settings: Settings) -> str:
    section = settings.kubernetes
    wanted = {section.volume, *(claim for claim, _, _ in claims_to_mount(section))} - {NO_VOLUME}
    if not wanted:
        return "none"
    claims = {each["metadata"]["name"]: each for each in kubectl.get("persistentvolumeclaims")}
    if missing := sorted(map(str, wanted - claims.keys())):
        raise Refusal(
            f"The namespace {kubectl.place.namespace} has no volume claim {missing[0]}.",
            f"Its claims: {', '.join(list(claims)[:20]) or 'none'}.",
        )
    if section.volume in claims:
        modes = claims[section.volume]["spec"]["accessModes"]
        on_one_node = HOST_LABEL in job_pod(settings, {}).get("nodeSelector", {})
        if not ("ReadWriteMany" in modes or ("ReadWriteOnce" in modes and on_one_node)):
            raise Refusal(
                f"The claim {section.volume} is {' and '.join(modes)}, so pods on two nodes cannot share it.",
                f"Use a ReadWriteMany claim, or give one `{HOST_LABEL}` in `kubernetes.node_selector`.",
            )
    return ", ".join(sorted(map(str, wanted)))


def check_accepted(kubectl: Kubectl, job: Object) -> str:
    """A Job is accepted even when all its pods would be turned away, so a pod is tried too."""
    template = job["spec"]["template"]
    metadata = {**template["metadata"], "name": job["metadata"]["name"]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
    for objects in ([job, manifests.secret(job, {}, ()), manifests.config_map(job, {})], [pod]):
        try:
            kubectl.create(objects, "--dry-run=server")
        except KubectlError as error:
            # A quota that is used up only makes pods wait, and a user needs no right to create them.
            if objects != [pod] or not re.search('exceeded quota|cannot create resource "pods"', error.cause):
                raise Refusal(
                    f"The cluster would not accept these jobs. {error.cause}",
                    "Mend the `kubernetes` settings; --dry-run prints the manifests.",
                ) from None
    return "the cluster accepts them"


def check_rights(kubectl: Kubectl, settings: Settings) -> str:
    if lacking := [" ".join(right) for right in _rights(settings) if not _has_right(kubectl, *right)]:
        raise Refusal(
            f"In {kubectl.place.namespace} you may not: {', '.join(lacking)}.",
            "Ask for the `edit` role in that namespace.",
        )
    return "all that wbsweep needs"


def check_gpus(kubectl: Kubectl, settings: Settings) -> str:
    section = settings.kubernetes
    if not settings.num_gpus:
        return "none are asked for; --num-gpus does that"
    selector = ",".join(f"{label}={value}" for label, value in section.node_selector.items())
    try:
        nodes = kubectl.get("nodes", f"--selector={selector}")
    except KubectlError:
        return "not checked, as you may not list the nodes"
    counts = [node["status"].get("allocatable", {}).get(section.gpu_resource, "0") for node in nodes]
    # Kubernetes writes 1000, as of slices of a GPU, as 1k.
    if not (fitting := sum(not count.isdecimal() or int(count) >= settings.num_gpus for count in counts)):
        raise Refusal(
            f"No node has {settings.num_gpus} of {section.gpu_resource}, so pods wait until one is added.",
            "Check --num-gpus, `kubernetes.gpu_resource` and `kubernetes.node_selector`.",
        )
    return f"{fitting} node{'s' * (fitting != 1)} with {settings.num_gpus} or more"


def _rights(settings: Settings) -> Iterator[tuple[str, str]]:
    yield from ((verb, resource) for resource, verbs in _RIGHTS.items() for verb in verbs)
    yield "get", "pods/log"
    yield ("list", "secrets") if settings.kubernetes.volume == NO_VOLUME else ("create", "pods/exec")


def _has_right(kubectl: Kubectl, verb: str, resource: str) -> bool:
    kind, _, part = resource.partition("/")
    try:
        kubectl.call("auth", "can-i", verb, kind, f"--subresource={part}")
    except KubectlError:
        return False
    return True
