import fcntl
import os
from pathlib import Path

import pytest

from tests.targets.bed import open_bed


@pytest.fixture
def bed(project, request):
    return open_bed("slurm", project, request)


@pytest.fixture
def laptop(project, request):
    return open_bed("slurm_over_ssh", project, request)


@pytest.fixture
def cluster(bed):
    return bed.cluster


@pytest.fixture
def reserve(cluster):
    """Have a part of the cluster to oneself, although tests run side by side."""
    descriptors = []

    def reserve(part):
        descriptors.append(os.open(Path(cluster.conf).with_name(f"{part}.lock"), os.O_CREAT | os.O_RDWR))
        fcntl.flock(descriptors[-1], fcntl.LOCK_EX)

    yield reserve
    for descriptor in descriptors:
        os.close(descriptor)


@pytest.fixture
def wrap(tmp_path, monkeypatch):
    """Put a script before a program on PATH, for the launcher and for its jobs."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def wrap(program, script):
        (folder / program).write_text(f"#!/bin/bash\n{script}\n")
        (folder / program).chmod(0o755)
        return folder / program

    return wrap
