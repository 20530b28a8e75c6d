"""Sizes that the command line can raise (see tests/testbed/README.md), and a disk that is quick to fill."""

import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.services import required

SHORT_FORM = {"faults": 7, "fault_seed": 1, "agents": 8, "trials": 500}


def pytest_addoption(parser):
    for name, default in SHORT_FORM.items():
        parser.addoption(f"--{name.replace('_', '-')}", type=int, default=default, help="for tests/faults")


@pytest.fixture
def sizes(pytestconfig):
    # pytest knows the options only when this folder is named on its command line.
    return {name: pytestconfig.getoption(name, default) for name, default in SHORT_FORM.items()}


@pytest.fixture
def small_disk(sizes):
    """A file system of its own, which containers can mount."""
    with tempfile.TemporaryDirectory(dir=required("WBSWEEP_TEST_MOUNTS")) as folder:
        megabytes = 8 + sizes["faults"] // 2
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder], check=True)
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)
