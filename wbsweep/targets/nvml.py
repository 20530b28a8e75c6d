"""What NVIDIA's driver says of the GPUs that this process may use."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from wbsweep.errors import Refusal


@dataclass(frozen=True)
class Gpu:
    index: int  # as `nvidia-smi` counts
    uuid: str
    load: float  # from 0 to 1
    memory: float  # the share in use


def visible_gpus() -> list[Gpu]:
    """Those within CUDA_VISIBLE_DEVICES, in its order."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible == "":
        return []
    import pynvml

    try:
        pynvml.nvmlInit()
        try:
            gpus = list(_all_gpus(pynvml))
        finally:
            pynvml.nvmlShutdown()
    except (pynvml.NVMLError_LibraryNotFound, pynvml.NVMLError_DriverNotLoaded):
        return []
    except pynvml.NVMLError as error:
        raise Refusal(
            f"The NVIDIA driver does not answer: {error}.",
            "Check `nvidia-smi` (a new driver needs a reboot), or pass --num-gpus 0 to run on the CPU.",
        ) from error
    return gpus if visible is None else list(dict.fromkeys(_named(gpus, visible)))


def _named(gpus: list[Gpu], visible: str) -> Iterator[Gpu]:
    """As CUDA reads the list: a UUID may be cut short, and the first unknown name ends it."""
    for name in map(str.strip, visible.split(",")):
        found = [gpu for gpu in gpus if name == str(gpu.index) or (name and gpu.uuid.startswith(name))]
        if not found:
            return
        yield from found


def _all_gpus(nvml: Any) -> Iterator[Gpu]:
    for index in range(nvml.nvmlDeviceGetCount()):
        # One that a scheduler keeps from us, or that has fallen off the bus, leaves the others usable.
        with suppress(nvml.NVMLError_NoPermission, nvml.NVMLError_GpuIsLost, nvml.NVMLError_Unknown):
            card = nvml.nvmlDeviceGetHandleByIndex(index)
            yield from [_read(nvml, index, device) for device in _mig_slices(nvml, card) or [card]]


def _mig_slices(nvml: Any, card: Any) -> list[Any]:
    slices = []
    with suppress(nvml.NVMLError_NotSupported, nvml.NVMLError_FunctionNotFound):
        if nvml.nvmlDeviceGetMigMode(card)[0] == nvml.NVML_DEVICE_MIG_ENABLE:
            for index in range(nvml.nvmlDeviceGetMaxMigDeviceCount(card)):
                with suppress(nvml.NVMLError_NotFound):
                    slices.append(nvml.nvmlDeviceGetMigDeviceHandleByIndex(card, index))
    return slices


def _read(nvml: Any, index: int, device: Any) -> Gpu:
    load = memory = 0.0
    with suppress(nvml.NVMLError_NotSupported, nvml.NVMLError_InvalidArgument):  # MIG slices tell no load
        load = nvml.nvmlDeviceGetUtilizationRates(device).gpu / 100
    with suppress(nvml.NVMLError_NotSupported):  # nor do GPUs that share the CPU's memory tell their own
        info = nvml.nvmlDeviceGetMemoryInfo(device)
        memory = info.used / info.total
    return Gpu(index, nvml.nvmlDeviceGetUUID(device), load, memory)
