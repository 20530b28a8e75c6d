"""An environment in which nothing can reach the user's own account, engine or cluster."""

import os

from tests.support.project import Project

USERS_OWN = ("WANDB_", "WBSWEEP_", "DOCKER_", "SLURM_", "SBATCH_", "KUBE", "NGC_", "GIT_", "XDG_", "CUDA_")
ALSO_USERS_OWN = ("NETRC", "CONDA_PREFIX", "VIRTUAL_ENV", "PYTHONPATH")
NOBODY_LISTENS = "http://127.0.0.1:9"


def scratch_environment(home):
    (home / ".gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"
    )
    inherited = (name for name in os.environ if not name.startswith(USERS_OWN) and name not in ALSO_USERS_OWN)
    return {
        **{name: os.environ[name] for name in inherited},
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
    }
