"""The `kubernetes` section of the defaults file."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from msgspec import Meta

from wbsweep.config.fields import Duration, doc

NO_VOLUME = "none"


@dataclass(frozen=True)
class KubernetesSettings:
    context: Annotated[str | None, doc("The kubeconfig's context: the current one.")] = None
    namespace: Annotated[str | None, doc("The namespace: that of the context.")] = None
    volume: Annotated[str | None, doc("The volume claim that holds launch folders, or none.")] = None
    folder: Annotated[str, doc("The folder on that volume that holds them.")] = "wbsweep"
    volumes: Annotated[tuple[str, ...], doc("Further claims to mount, as CLAIM:PATH[:ro].")] = ()
    gpu_resource: Annotated[str, doc("The resource that num_gpus counts.")] = "nvidia.com/gpu"
    cpus: Annotated[Annotated[float, Meta(ge=0.001)] | None, doc("CPUs for each pod.")] = None
    memory: Annotated[str | None, doc("Memory for each pod, such as 32Gi.")] = None
    shm_size: Annotated[str | None, doc("Shared memory for each pod: as much as its memory.")] = None
    node_selector: Annotated[dict[str, str], doc("Labels that a pod's node must have.")] = field(
        default_factory=dict
    )
    tolerations: Annotated[tuple[str, ...], doc("Taints to tolerate, as KEY[=VALUE][:EFFECT].")] = ()
    service_account: Annotated[str | None, doc("The pods' service account.")] = None
    pull_secrets: Annotated[tuple[str, ...], doc("Secrets for pulling the image.")] = ()
    labels: Annotated[dict[str, str], doc("Labels for the Job and its pods, such as a queue's.")] = field(
        default_factory=dict
    )
    annotations: Annotated[dict[str, str], doc("Annotations for the Job and its pods.")] = field(
        default_factory=dict
    )
    pod_patch: Annotated[dict[str, Any], doc("Merged into the pods' spec.")] = field(default_factory=dict)
    setup: Annotated[tuple[str, ...], doc("Further setup lines, for this target alone.")] = ()
    helper_timeout: Annotated[Duration, doc("How long a pod that reaches the volume may take to start.")] = (
        Duration(900)
    )
