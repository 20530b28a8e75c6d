import json
import sys
import uuid
from pathlib import Path

import pytest

from tests.support.nvml import pynvml
from wbsweep.targets.gpus import lock_file


@pytest.fixture
def install_gpus(monkeypatch):
    """Give this machine GPUs, such as {"load": 90, "memory": 5} in percent. Returns their UUIDs."""
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    monkeypatch.setenv("PYTHONPATH", str(Path(pynvml.__file__).parent))
    monkeypatch.setitem(sys.modules, "pynvml", pynvml)
    uuids = [f"GPU-{uuid.uuid4()}" for _ in range(8)]

    def install(*gpus):
        described = [gpu if isinstance(gpu, str) else {"uuid": uuids[n], **gpu} for n, gpu in enumerate(gpus)]
        monkeypatch.setenv("STAND_IN_GPUS", json.dumps(described))
        return uuids[: len(gpus)]

    yield install
    for each in uuids:
        Path(lock_file(each)).unlink(missing_ok=True)
