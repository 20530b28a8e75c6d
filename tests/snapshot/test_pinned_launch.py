"""The pin, through the whole command."""

import json
import shutil

import pytest

from tests.snapshot.editable import SETUPTOOLS, install_editable, new_python, pyproject
from tests.snapshot.repositories import add_submodule, opened, published
from tests.support.project import wait_for

# Says which versions it sees, after the file `go` beside the repository appears.
REPORT = """
import json, os, pathlib, time
output = pathlib.Path(os.environ["WBSWEEP_OUTPUT_DIR"])
(output / "started").touch()
while not os.path.exists(os.environ["GO"]):
    time.sleep(0.05)
{body}
(output / "seen.json").write_text(json.dumps(seen))
"""


@pytest.fixture(autouse=True)
def go(tmp_path, monkeypatch):
    path = tmp_path / "go"
    path.touch()
    monkeypatch.setenv("GO", str(path))
    yield path
    path.touch()


def reporting(*lines):
    return REPORT.format(body="\n".join(lines))


def seen(project, launch="*"):
    return [
        json.loads(path.read_text())
        for path in project.root.glob(f".wbsweep/{launch}/trials/*/output/seen.json")
    ]


def test_edits_and_a_switch_of_branch_in_mid_sweep_change_nothing(project, go):
    project.commit({**pyproject(), ".gitignore": ".venv\n*.egg-info\n"})
    project.git("branch", "before-the-package")
    project.write({"src/my_pkg/__init__.py": "VERSION = 'pinned'", "config.txt": "pinned"})
    project.grid(script=reporting("import my_pkg", "seen = [my_pkg.VERSION, open('config.txt').read()]"))
    install_editable(project.root, new_python(project.root / ".venv")[1], SETUPTOOLS)
    go.unlink()
    with project.start("-s", "sweep.yaml") as process:
        try:
            wait_for(
                lambda: (
                    any(project.root.glob(".wbsweep/*/trials/*/output/started")) or process.poll() is not None
                )
            )
            project.git("switch", "-q", "before-the-package")
            project.write(
                {"src/my_pkg/__init__.py": "VERSION = 'edited'", "config.txt": "edited", "train.py": "1/0"}
            )
        finally:
            go.touch()
        assert process.wait() == 0, process.communicate()
    assert seen(project) == [["pinned", "pinned"]] * 3


def test_an_old_commit_runs_from_a_subfolder_of_a_worktree(project, tmp_path):
    first = project.grid(xs=[1], script=reporting("seen = 'old'"), program=str(tmp_path / "tree/train.py"))
    project.commit({"train.py": "1/0", "deep/file": ""})
    project.git("worktree", "add", "-q", "--detach", tmp_path / "tree")
    tree = opened(tmp_path / "tree")
    tree.write({"train.py": "edited"})
    done = tree.run("-s", "../sweep.yaml", "--commit", "HEAD~1", cwd=tree.root / "deep")
    assert "left out: train.py" in done.output
    assert (seen(tree), tree.status()["commit"]) == (["old"], first)
    assert (tree.root / "train.py").read_text() == "edited"


def test_a_trial_that_overwrites_tracked_files_keeps_that_to_itself(project):
    project.write({"weights/last.txt": "committed", "gone.txt": "committed"})
    project.grid(
        script=reporting(
            "seen = [open('weights/last.txt').read(), open('gone.txt').read()]",
            "open('weights/last.txt', 'r+').write(os.environ['WBSWEEP_TRIAL'].ljust(9)[:9])",
            "os.remove('gone.txt')",
        )
    )
    launch = project.launch()
    assert seen(project) == [["committed", "committed"]] * 3
    for trial in project.status()["trials"]:
        written = project.trial_folder(launch, trial["id"]) / "work/weights/last.txt"
        assert written.read_text().strip() == trial["id"][:9]
    assert project.git("status", "--porcelain", "--untracked-files=no") == ""


def test_a_dirty_launch_is_refused_or_marked_and_runs_again_from_its_patch(project):
    project.write({"config.txt": "committed"})
    project.grid(xs=[1], script=reporting("seen = open('config.txt').read()"))
    project.write({"config.txt": "dirty", "helper.py": ""})
    assert "config.txt" in project.run("-s", "sweep.yaml", expect=2).output
    assert not (project.root / ".wbsweep").exists()

    assert "helper.py" in project.run("-s", "sweep.yaml", "--only-committed", "false").output
    launch = project.status()["launch"]
    assert "config.txt" in (project.root / f"sweep_history/{launch}.yaml").read_text()
    project.write({"config.txt": "dirtier"})
    project.run("relaunch", launch)
    assert seen(project) == ["dirty", "dirty"]


def test_linked_data_is_shared_and_its_tracked_code_is_pinned(project, tmp_path):
    project.write({"data/loader.py": "pinned", "cache/.gitkeep": "", "../disk/far.csv": "far"})
    (project.root / "far").symlink_to("../disk")
    names = ["data/loader.py", "data/raw/a.csv", "far/far.csv", ".env"]
    script = reporting(f"seen = [open(name).read() for name in {names}]", "open('cache/made', 'w').close()")
    commit = project.grid(xs=[1], script=script)
    project.commit({"data/loader.py": "newer", "train.yaml": {"link": ["data/", "cache", "far", ".env"]}})
    project.write({"data/raw/a.csv": "rows", ".env": "A=1"})
    project.launch("-d", "train.yaml", "--commit", commit)
    assert seen(project) == [["pinned", "rows", "far", "A=1"]]
    assert (project.root / "cache/made").exists()


def test_pythonpath_from_the_defaults_file_leads_to_the_snapshot(project):
    project.write({"src/model.py": "VERSION = 'pinned'"})
    commit = project.grid(xs=[1], script=reporting("import model", "seen = model.VERSION"))
    env = {"PYTHONPATH": str(project.root / "src")}
    project.commit({"src/model.py": "VERSION = 'newer'", "train.yaml": {"env": env}})
    project.launch("-d", "train.yaml", "--commit", commit)
    assert seen(project) == ["pinned"]


def test_clone_mode_runs_a_pushed_commit_with_its_submodule(project):
    project.grid(xs=[1], script=reporting("from library import model", "seen = model.VERSION"))
    remote = published(project)
    add_submodule(project, "library", {"model.py": "VERSION = 'pinned'"})
    assert "is not on" in project.run("-s", "sweep.yaml", "--clone-url", remote, expect=2).output
    project.git("push", "-q")
    project.launch("--clone-url", remote)
    assert seen(project) == ["pinned"]
    assert not list(project.root.glob(".wbsweep/snapshots/*.tar"))


def test_a_program_that_is_not_committed_is_refused(project):
    project.grid(program="new.py")
    project.write({"new.py": ""})
    assert "git add new.py" in project.run("-s", "sweep.yaml", expect=2).output
    assert not (project.root / "sweep_history").exists()


def test_resume_makes_a_lost_snapshot_again_from_the_commit_and_its_patch(project, go):
    project.write({"config.txt": "committed"})
    project.grid(
        xs=[1], script=reporting("seen = open('config.txt').read()", "os.stat(os.environ['GO'] + '2')")
    )
    project.write({"config.txt": "dirty"})
    launch = project.launch("--only-committed", "false", expect=1)
    project.commit({"config.txt": "newer"})
    shutil.rmtree(project.root / ".wbsweep/snapshots")
    (project.root / ".wbsweep" / launch / "code").unlink()
    go.with_name("go2").touch()
    project.run("resume", "--failed")
    assert seen(project) == ["dirty"]


def test_a_warm_start_imports_the_snapshot_too(project):
    project.commit({**pyproject(), ".gitignore": ".venv\n*.egg-info\n"})
    project.write(
        {"src/my_pkg/__init__.py": "VERSION = 'pinned'", "src/my_pkg/late.py": "VERSION = 'pinned'"}
    )
    commit = project.grid(
        script=reporting("import my_pkg.late", "seen = [my_pkg.VERSION, my_pkg.late.VERSION]")
    )
    install_editable(project.root, new_python(project.root / ".venv")[1], SETUPTOOLS)
    project.commit({"src/my_pkg/__init__.py": "VERSION = 'newer'", "src/my_pkg/late.py": "VERSION = 'newer'"})
    project.launch("--commit", commit, "--preload", "decimal")
    assert seen(project) == [["pinned", "pinned"]] * 3
