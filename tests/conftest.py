import os

import pytest

from tests.support.project import Project

pytest_plugins = ["tests.support.services", "tests.support.wandb_fixtures"]

# Whatever could lead a test to the user's own account, engine or cluster.
USERS_OWN = ("WANDB_", "WBSWEEP_", "DOCKER_", "SLURM_", "SBATCH_", "KUBE", "NGC_", "GIT_", "XDG_", "CUDA_")
NOBODY_LISTENS = "http://127.0.0.1:9"


@pytest.fixture(autouse=True)
def scratch_environment(tmp_path_factory, monkeypatch):
    for name in list(os.environ):
        if name.startswith(USERS_OWN) or name in ("NETRC", "CONDA_PREFIX", "VIRTUAL_ENV", "PYTHONPATH"):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
    )
    for name, value in {
        "HOME": str(home),
        "PATH": os.pathsep.join([str(Project.programs), os.environ["PATH"]]),
        "COLUMNS": "200",
        "CUDA_VISIBLE_DEVICES": "",
        "DOCKER_HOST": f"unix://{home}/no-engine.sock",
        "KUBECONFIG": f"{home}/no-cluster",
        "SLURM_CONF": f"{home}/no-cluster",
        "WANDB_BASE_URL": NOBODY_LISTENS,
        "WANDB_ERROR_REPORTING": "false",
        "WANDB__STATS_COREWEAVE_METADATA_BASE_URL": NOBODY_LISTENS,
    }.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "repo")
    yield project
    project.stop_launches()
