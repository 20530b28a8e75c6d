import socket
import subprocess

import pytest

from tests.support.project import wait_for
from tests.targets.bed import open_bed


@pytest.fixture
def bed(project, request):
    return open_bed("ngc", project, request)


@pytest.fixture
def ngc(bed):
    """The stand-in service."""
    return bed.ngc


@pytest.fixture
def git_daemon(tmp_path):
    """The address of an empty repository on loopback that takes pushes."""
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "served/repo.git"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = ["--listen=127.0.0.1", f"--port={port}", "--export-all", "--enable=receive-pack"]
    url = f"git://127.0.0.1:{port}/repo.git"
    with subprocess.Popen(["git", "daemon", *options, f"--base-path={tmp_path}/served"]) as daemon:
        wait_for(lambda: subprocess.run(["git", "ls-remote", url], capture_output=True).returncode == 0)
        yield url
        daemon.terminate()
