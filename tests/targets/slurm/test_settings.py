"""What settings become, on a machine with no Slurm."""

import shlex
from pathlib import Path

import pytest
from ruamel.yaml import YAML

EXAMPLES = Path(__file__).parents[3] / "configurations/clusters.yaml"


@pytest.fixture(autouse=True)
def no_slurm(project, wrap):
    wrap("scontrol", "echo 'scontrol: command not found' >&2; exit 127")
    project.grid(range(3))


def attempt(project, slurm, *flags, **options):
    project.write({"train.yaml": f"target: slurm\nslurm: {slurm}"})
    return project.run("-s", "sweep.yaml", "-d", "train.yaml", *flags, **options)


def sbatch_options(project, *flags):
    return shlex.split(project.json("-s", "sweep.yaml", "--dry-run", *flags)["submissions"][0])


@pytest.mark.parametrize(
    ("written", "limit", "warning"),
    [
        ("4:00:00", "04:00:00", 300),
        ("10", "00:10:00", 150),
        ("2-12", "2-12:00:00", 300),
        ("1h30m", "01:30:00", 300),
    ],
)
def test_a_time_limit_is_read_as_sbatch_reads_it(project, written, limit, warning):
    project.write({"train.yaml": f"target: slurm\nslurm:\n  time: {written}\n"})

    assert {f"--time={limit}", f"--signal=B:USR1@{warning}"} <= set(
        sbatch_options(project, "-d", "train.yaml")
    )


@pytest.mark.parametrize(
    ("slurm", "message"),
    [
        ("{}", "name one in `slurm.host`"),
        ("{time: soon}", "no length of time"),
        ("{cpus: 4, cpus_per_gpu: 2}", "are both set"),
        ("{sbatch_args: [-a 0-9]}", "Use --num-machines"),
        ("{sbatch_args: [--clusters=other]}", "SLURM_CLUSTERS"),
        ("{sbatch_args: [nice=5]}", "is no option"),
        ("{sbatch_args: [--gpus=2]}", "`num_gpus` is not set"),
    ],
)
def test_settings_that_cannot_work_are_refused(project, slurm, message):
    assert message in attempt(project, slurm, expect=2).stderr


def test_a_warning_that_would_come_at_once_is_refused(project):
    assert "does not fit" in attempt(project, "{time: 5m, warning: 5m}", "--dry-run", expect=2).stderr


def test_each_example_profile_can_be_submitted(project):
    for profile in YAML(typ="safe").load(EXAMPLES)["profiles"]:
        assert sbatch_options(project, "-d", EXAMPLES, "--profile", profile)[0] == "sbatch"
