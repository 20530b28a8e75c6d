"""setup, env, services and the job template."""

import socket
import subprocess
import urllib.error
import urllib.request

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.project import Project, wait_for
from tests.support.services import required_program
from tests.support.trials import is_alive
from wbsweep.targets.templates import fill


def test_setup_runs_once_in_each_job_and_trials_get_what_it_made(project, post):
    project.grid(
        range(4),
        post.script("tell('ran', seen=[os.environ['FROM_SETUP'], os.environ['A'], open('built').read()])"),
    )
    setup = [
        f"echo once >>{post.folder}/setup",
        "source /dev/null",
        "export FROM_SETUP=yes",
        "printf so >built",
    ]
    project.write({"train.yaml": {"setup": setup, "env": {"A": "${envvar:OUTER}!"}}})
    project.launch("-d", "train.yaml", "--num-machines", 2, env={"OUTER": "$(outer)"})
    assert (post.folder / "setup").read_text() == "once\n" * 2
    assert [each["seen"] for each in post.told("ran")] == [["yes", "$(outer)!", "so"]] * 4
    assert not (project.root / "built").exists()


@pytest.mark.parametrize(
    "defaults",
    [
        {"setup": ["ls /absent && true", "true"]},
        {"job_template": "{cmd_clone}; ls /absent; {sweep_cmd}"},
    ],
)
def test_a_failed_step_fails_the_job_and_is_shown(project, defaults):
    project.grid()
    project.write({"train.yaml": defaults})
    shown = project.run("-s", "sweep.yaml", "-d", "train.yaml", expect=1).stdout
    assert "before its agent started" in shown
    assert "/absent" in shown
    assert project.status()["counts"]["pending"] == 3


def test_a_secret_that_a_failed_step_printed_is_masked_in_its_log(project):
    project.grid()
    flags = ["--secrets", "MINE", "--setup", 'echo "401 for $MINE"; false']
    project.run("-s", "sweep.yaml", *flags, env={"MINE": "planted-secret"}, expect=1)
    assert "401 for ****" in project.run("status").stdout


@pytest.mark.parametrize("ending", ["", "; echo after"])
def test_the_old_scripts_template_works_in_an_awkward_folder(tmp_path, post, ending):
    project = Project(tmp_path / 'it\'s 100% $HOME "é"')
    project.grid([1], post.script("tell('ran', word=os.environ['WORD'])"))
    template = (
        'mkdir -p {source_dir}; {cmd_clone}; cd "{source_dir}"; {cmd_checkout}; {wandb_login}; '
        "{prefix_agent_commandline}; {jupyter_cmd}; {webhost_cmd}; ls train.py | awk '{{print}}'; {sweep_cmd}"
    )
    project.write({"train.yaml": {"experiment_commandline": template + ending, "setup": "export WORD=hello"}})
    launch = project.launch("-d", "train.yaml")
    assert post.told("ran")[0]["word"] == "hello"
    log = project.run("logs", "--job", project.status()["jobs"][0]["name"]).stdout
    assert log.splitlines() == ["train.py", "No work is left.", *["after"] * bool(ending)]
    subprocess.run(
        [required_program("shellcheck"), "-S", "warning", *project.root.glob(f".wbsweep/{launch}/jobs/*.sh")],
        check=True,
    )


def test_services_live_as_long_as_the_job(project, post):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    project.write(
        {"jupyter.py": "import os, sys\nopen(os.environ['SEEN'], 'w').write(os.environ['JUPYTER_TOKEN'])"}
    )
    project.grid([1], post.script("print('hello'); tell('ran'); wait()"))
    side = f"echo '{{\"pid\": '$$'}}' >{post.folder}/side; exec sleep 600"
    services = {"webhost": True, "webhost_port": port, "jupyter": True, "commands": {"side": side}}
    env = {"SEEN": str(post.folder / "token"), "PYTHONPATH": str(project.root)}
    project.write({"train.yaml": {"services": services, "env": env, "link": ".env"}, ".env": "KEY=1"})
    project.launch("-d", "train.yaml", "--detach")
    post.wait_for("ran")
    trial = project.status()["trials"][0]["id"]

    def served():
        try:
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/{trial}/attempt-1.log").read()
        except OSError:
            return None

    assert wait_for(served) == b"hello\n"
    with pytest.raises(urllib.error.HTTPError, match="404"):
        urllib.request.urlopen(f"http://127.0.0.1:{port}/{trial}/work/.env")
    token = wait_for(lambda: (post.folder / "token").exists() and (post.folder / "token").read_text())
    assert len(token) >= 32
    [side_process] = post.wait_for("side")
    post.open()
    project.run("status", "--watch")
    assert not is_alive(side_process["pid"])
    assert served() is None


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text(st.sampled_from("'\"\\$`{}#; \n*!a(")))
def test_a_value_stays_text_wherever_it_stands_in_a_template(value):
    template = r"""# it's {v}
        printf '%s\0' {v} "<{v}>" '<{v}>' \'{v} "\"{v}" '\'{v} a#{v} "${unset}{{v}}" """
    printed = subprocess.run(
        ["sh", "-c", fill(template, {"v": value})], capture_output=True, text=True
    ).stdout
    assert printed.split("\0")[:-1] == [
        value,
        f"<{value}>",
        f"<{value}>",
        f"'{value}",
        f'"{value}',
        f"\\{value}",
        f"a#{value}",
        "{v}",
    ]
