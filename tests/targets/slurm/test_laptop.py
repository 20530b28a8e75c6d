"""What is particular to submitting over ssh. The contract suite has the life of such a launch."""

import json
import shutil

from tests.support.project import wait_for
from tests.targets.slurm.trainers import launch, outcomes


def test_commands_share_one_connection_and_results_come_back(laptop, project, wrap, tmp_path):
    ssh = laptop.env["PATH"].partition(":")[0] + "/ssh"
    wrap("ssh", f'exec {ssh} -v -E {tmp_path}/ssh.log "$@"')
    project.grid([2, 1])
    laptop.write_defaults(image=None, slurm={"runs_dir": f"$HOME/{laptop.runs_dir.name}"})

    launch_id = launch(project)
    wait_for(lambda: outcomes(project) == [("done", 1, "done")] * 2)

    assert "training with" in project.run("logs").stdout
    assert "loss" in json.dumps(project.json("results"))
    assert (laptop.runs_dir / launch_id / "trials").is_dir()
    assert (tmp_path / "ssh.log").read_text().count("Authenticated to") == 1


def test_jobs_get_the_variables_of_a_login_and_slurm_none_of_its_secrets(laptop, project, wrap):
    home = laptop.home / laptop.runs_dir.name[-8:]
    ssh = laptop.env["PATH"].partition(":")[0] + "/ssh"
    wrap("ssh", f'exec {ssh} "${{@:1:$#-1}}" "env HOME={home} ${{@: -1}}"')
    profile = f"printf Welcome; read -r answer\nexport SCRATCH={home}/fast HF_TOKEN='from the profile'"
    home.mkdir()
    shutil.chown(home, laptop.home.owner())
    try:
        (home / ".profile").write_text(profile)
        project.grid([1], script="import os; print(os.environ['HF_TOKEN'][::-1])")
        laptop.write_defaults(image=None, slurm={"runs_dir": "$SCRATCH/runs", "sbatch_args": ["--hold"]})

        launch_id = launch(project)
        assert "from the profile" not in laptop.records(launch_id)
        laptop.cluster.run("scontrol", "release", *laptop.job_ids(launch_id))
        laptop.assert_nothing_is_left(launch_id)

        assert "from the profile"[::-1] in project.run("logs").stdout
        assert (home / "fast/runs" / launch_id).is_dir()
        assert list(home.glob(".local/state/wbsweep/secrets/*")) == []
    finally:
        shutil.rmtree(home)


def test_what_the_cluster_lacks_is_refused(laptop, project):
    project.commit({".gitignore": "data/\n", "data/set": ""})
    project.grid()

    def refusal(*flags):
        return project.run("-s", "sweep.yaml", "-d", "train.yaml", *flags, expect=2).stderr

    assert "Say in `slurm.links` where data lies" in refusal("--link=data")
    assert "slurm.controller_python" in refusal("--time-budget=1h")
    assert "no value for the variable in $NO_SUCH/x.sif" in refusal("--image=$NO_SUCH/x.sif")
    assert not laptop.runs_dir.exists()
