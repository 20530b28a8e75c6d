"""Stands in for NVIDIA's library, with the GPUs that the JSON in STAND_IN_GPUS describes."""

import json
import os
from types import SimpleNamespace

NVML_DEVICE_MIG_ENABLE = 1


class NVMLError(Exception):
    pass


_ERRORS = """DriverNotLoaded FunctionNotFound GpuIsLost InvalidArgument LibRmVersionMismatch LibraryNotFound
NoPermission NotFound NotSupported Unknown"""
globals().update({f"NVMLError_{name}": type(name, (NVMLError,), {}) for name in _ERRORS.split()})


def _answer(value):
    """The name of an error stands for that error."""
    if isinstance(value, str):
        raise globals()[f"NVMLError_{value}"](value)
    return value


def _gpus():
    return _answer(json.loads(os.environ["STAND_IN_GPUS"]))


def nvmlInit():
    _gpus()


def nvmlShutdown():
    pass


def nvmlDeviceGetCount():
    return len(_gpus())


def nvmlDeviceGetHandleByIndex(index):
    return _answer(_gpus()[index])


def nvmlDeviceGetUUID(gpu):
    return gpu["uuid"]


def nvmlDeviceGetUtilizationRates(gpu):
    return SimpleNamespace(gpu=_answer(gpu.get("load", 0)))


def nvmlDeviceGetMemoryInfo(gpu):
    return SimpleNamespace(used=_answer(gpu.get("memory", 0)), total=100)


def nvmlDeviceGetMigMode(gpu):
    return _answer([1, 1] if "slices" in gpu else "NotSupported")


def nvmlDeviceGetMaxMigDeviceCount(gpu):
    return 7


def nvmlDeviceGetMigDeviceHandleByIndex(gpu, index):
    return _answer(gpu["slices"][index] if index < len(gpu["slices"]) else "NotFound")
