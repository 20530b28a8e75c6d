"""What holds for every command."""

import os
import subprocess

import pytest

from wbsweep.cli.main import COMMANDS


def test_every_command_has_help(project):
    listed = project.run("--help").stdout
    for command in COMMANDS:
        assert command in listed
        assert project.run(command, "--help").stdout.startswith(f"usage: wbsweep {command}")


@pytest.mark.parametrize(
    ("words", "mend"),
    [
        (["stauts"], "wbsweep status"),
        (["sweep.yaml"], "wbsweep -s sweep.yaml"),
        (["status"], "no launch here yet"),
        (["-s", "absent.yaml"], "absent.yaml"),
        (["-s", "sweep.yaml"], "no commit yet"),
        (["-s", "sweep.yaml", "--num-machine", "2"], "--num-machines"),
    ],
)
def test_a_slip_gets_one_message_with_its_mend(project, words, mend):
    project.write({"sweep.yaml": {"program": "a.py", "method": "grid", "parameters": {"x": {"value": 1}}}})
    refused = project.run(*words, expect=2)
    assert mend in refused.stderr
    assert (refused.stdout, "Traceback" in refused.stderr) == ("", False)


def test_the_shell_completes_commands_flags_and_launch_ids(project, tmp_path):
    project.grid([1])
    launch = project.launch()

    def completions(line):
        answer = tmp_path / "completions"
        env = {
            "_ARGCOMPLETE": "1",
            "COMP_LINE": line,
            "COMP_POINT": str(len(line)),
            "_ARGCOMPLETE_STDOUT_FILENAME": str(answer),
        }
        subprocess.run(
            [project.programs / "wbsweep"], cwd=project.root, env={**os.environ, **env}, check=True
        )
        return answer.read_text().split()

    assert completions("wbsweep sta") == ["status"]
    assert completions("wbsweep --target sl") == ["slurm"]
    assert completions(f"wbsweep logs {launch[:2]}") == [launch]
