import os
import signal

import pytest

from tests.support import environment
from tests.support.project import Project
from tests.support.trials import Post

pytest_plugins = ["tests.support.services", "tests.support.wandb_fixtures"]

# Started in the background or under nohup, pytest ignores these, and so would the commands that tests signal.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def scratch_environment(tmp_path_factory, monkeypatch):
    variables = environment.scratch_environment(tmp_path_factory.mktemp("home"))
    for name in os.environ.keys() - variables.keys():
        monkeypatch.delenv(name)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "repo")
    yield project
    project.stop_launches()


@pytest.fixture
def post(tmp_path):
    return Post(tmp_path / "post")
