"""Which commit a launch gets, what refuses it, and what the preview is told."""

import os
import subprocess

import pytest

from tests.snapshot.repositories import (
    add_submodule,
    checked_out,
    cloned,
    contents,
    delivered,
    opened,
    pinned,
    published,
)
from wbsweep.errors import Refusal
from wbsweep.snapshot.repository import changes_between, find_repository


def notes(project, **options):
    return "\n".join(pinned(project, **options).notes)


def test_the_repository_is_found_from_a_subfolder_or_refused(project, tmp_path, monkeypatch):
    project.write({"a/b/file": ""})
    assert find_repository(project.root / "a/b") == project.root
    with pytest.raises(Refusal, match="no commit yet"):
        pinned(project)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with pytest.raises(Refusal, match="not in a git repository"):
        find_repository(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refusal, match="git is not installed"):
        find_repository(project.root)


def test_any_revision_is_taken(project):
    first = project.commit({"version": "1"})
    project.git("tag", "-a", "-m", "The first", "v1")
    project.git("switch", "-qc", "idea/wide")
    project.git("commit", "-q", "--allow-empty", "-m", "Widen the net")
    side = project.git("rev-parse", "HEAD")
    project.git("switch", "-q", "--detach")
    loose = project.commit({"version": "loose"})
    assert (pinned(project).code.commit, pinned(project).code.branch) == (loose, None)
    project.git("switch", "-q", "main")
    head = project.commit({"version": "2"})
    for revision, commit, branch in [
        ("HEAD", head, "main"),
        ("HEAD~1", first, None),
        ("v1", first, None),
        ("idea/wide", side, "idea/wide"),
        (":/Widen", side, None),
        (loose[:8], loose, None),
    ]:
        code = pinned(project, commit=revision).code
        assert (code.commit, code.branch) == (commit, branch), revision
    for revision in ["nope", "--all", "", "^main", "v1..main", "HEAD:version", "0" * 40]:
        with pytest.raises(Refusal, match="There is no commit"):
            pinned(project, commit=revision)


def test_worktrees_and_shallow_and_sparse_clones(project, tmp_path):
    first = project.commit({"version": "1"})
    project.commit({"version": "2"})
    project.git("worktree", "add", "-q", "--detach", tmp_path / "tree", first)
    tree = opened(tmp_path / "tree")
    assert (delivered(tree, pinned(tree)) / "version").read_text() == "1"

    shallow = cloned(project, "shallow", "--depth=1")
    assert (delivered(shallow, pinned(shallow)) / "version").read_text() == "2"
    with pytest.raises(Refusal, match="git fetch --unshallow"):
        pinned(shallow, commit=first)

    project.git("config", "uploadpack.allowFilter", "true")
    project.commit({f"deep/{index}": f"file {index}" for index in range(9)})
    sparse = cloned(project, "sparse", "--filter=blob:none", "--sparse")
    packs = set(sparse.root.glob(".git/objects/pack/*.pack"))
    assert contents(delivered(sparse, pinned(sparse))) == checked_out(project)
    assert len(set(sparse.root.glob(".git/objects/pack/*.pack")) - packs) == 1, "one download, not nine"
    sparse.write({"version": "edited"})
    folder = delivered(sparse, pinned(sparse, only_committed=False))
    assert contents(folder) == {**checked_out(project), **checked_out(sparse)}


def test_uncommitted_changes_are_refused_by_name_unless_they_do_not_count(project):
    exempt = ["sweep.yaml", "sweep_history/sweep_history.txt", "notes/a/b.md", "deep/plot.ipynb", "top.log"]
    project.commit(dict.fromkeys([*exempt, "edited é.py", "staged.py", "gone.py", "notes2.md"], "1"))
    project.write(dict.fromkeys([*exempt, "untracked.txt"], "2"))
    ignore = ("./notes/", "*.ipynb", "**/*.log")
    assert pinned(project, ignore_uncommitted=ignore).code.dirty_files == ()

    project.write(dict.fromkeys(["edited é.py", "staged.py", "notes2.md"], "2"))
    project.git("add", "staged.py")
    (project.root / "gone.py").unlink()
    with pytest.raises(Refusal, match="--only-committed false") as refusal:
        pinned(project, ignore_uncommitted=ignore)
    listed = [line.strip() for line in refusal.value.cause.splitlines()[1:]]
    assert listed == ["edited é.py", "gone.py", "notes2.md", "staged.py"]


def test_a_merge_in_conflict_is_refused(project):
    project.commit({"train.py": "1"})
    project.git("switch", "-qc", "side")
    project.commit({"train.py": "2"})
    project.git("switch", "-q", "main")
    project.commit({"train.py": "3"})
    with pytest.raises(subprocess.CalledProcessError):
        project.git("merge", "side")
    with pytest.raises(Refusal, match=r"uncommitted changes:\s+train\.py"):
        pinned(project)


def test_edits_do_not_hold_up_another_commit_or_a_relaunch(project):
    first = project.commit({"train.py": "1"})
    project.commit({"train.py": "2"})
    project.write({"train.py": "3"})
    assert "left out: train.py" in notes(project, commit=first)
    assert (delivered(project, pinned(project, patch=b"")) / "train.py").read_text() == "2"
    with pytest.raises(Refusal, match="uncommitted changes"):
        pinned(project, commit="main")


def test_a_pin_changes_nothing_even_with_a_patch(project):
    project.commit({"train.py": "1", "touched.py": "1"})
    published(project)
    library = add_submodule(project, "library", {"model.py": "1"})
    project.write({"train.py": "2"})
    library.write({"model.py": "2"})
    os.utime(project.root / "touched.py", (1, 1))  # git would refresh the index for this
    before = contents(project.root)
    a_pin = pinned(project, only_committed=False)
    delivered(project, a_pin)
    assert a_pin.code.dirty_files == ("library/model.py", "train.py")
    assert contents(project.root) == before


def test_the_fingerprint_follows_the_code_alone(project):
    project.commit({"train.py": "1", "sweep.yaml": "1"})
    first = pinned(project).code.fingerprint
    project.commit({"sweep.yaml": "2", "sweep_history/k3f9qa2m_scan.yaml": "record"})
    assert pinned(project).code.fingerprint == first
    project.write({"train.py": "2"})
    dirty = pinned(project, only_committed=False).code.fingerprint
    project.commit()
    assert first != dirty == pinned(project).code.fingerprint


def test_the_preview_names_source_files_that_will_be_missing(project):
    project.commit({"train.py": "", "pkg/__init__.py": "", ".gitignore": "data/\n*.so\n_version.py\n"})
    missing = ["new.py", "fresh/deep/model.py", "pkg/data/__init__.py", "pkg/_version.py", "pkg/fast.so"]
    harmless = ["sweep.yaml", "notes.txt", "data/tool.py", "env/pyvenv.cfg", "env/bin/x.py", "linked/a.py"]
    project.write(dict.fromkeys(missing + harmless, ""))
    project.write({"another-sweep.yaml": "method: grid\nparameters: {x: {value: 1}}\n"})
    assert f"will not have them: {', '.join(sorted(missing))}." in notes(project, link=("linked",))


def test_the_preview_says_when_the_commit_is_not_pushed_without_asking_the_remote(project):
    project.commit()
    published(project)
    project.git("remote", "set-url", "origin", "http://127.0.0.1:9/nobody.git")
    assert notes(project) == ""
    project.commit()
    assert "is not pushed" in notes(project)


def test_the_program_and_workdir_must_be_in_the_commit(project, tmp_path):
    project.commit({"exp/train.py": "", "tools/run.py": ""})
    published(project)
    (project.root / "scripts").symlink_to("tools")
    (project.root / "loop").symlink_to("loop")
    (project.root / "away.py").symlink_to(__file__)
    add_submodule(project, "library", {"main.py": ""})
    (tmp_path / "alias").symlink_to(project.root)
    project.write({"new.py": ""})
    a_pin = pinned(project)
    assert a_pin.program("./train.py", "exp/") == "./train.py"
    assert a_pin.program("scripts/run.py", ".") == "scripts/run.py"
    assert a_pin.program("../library/main.py", "exp") == "../library/main.py"
    assert a_pin.program(str(project.root / "tools/run.py"), "exp") == "../tools/run.py"
    assert a_pin.program(str(tmp_path / "alias/exp/train.py"), ".") == "exp/train.py"
    for program, workdir, message in [
        ("new.py", ".", "git add new.py"),
        ("train.py", ".", "Did you mean exp/train.py"),
        ("/opt/train.py", ".", "move it into the repository"),
        ("../repo/exp/train.py", ".", "not in commit"),
        ("loop", ".", "not in commit"),
        ("away.py", ".", "not in commit"),
        ("train.py", "nowhere", "workdir nowhere"),
        ("train.py", "exp/train.py", "not a folder"),
        ("train.py", "..", "not a folder"),
    ]:
        with pytest.raises(Refusal, match=message):
            a_pin.program(program, workdir)


def test_links_lead_to_data_and_never_to_tracked_code(project, tmp_path):
    (tmp_path / "disk/cifar").mkdir(parents=True)
    (project.root / "far").symlink_to("../disk")
    (project.root / "again").symlink_to("mixed/sub")
    project.commit({"mixed/loader.py": "", "mixed/sub/README": "", "kept/.gitkeep": "", "tracked.env": ""})
    data = [".env", "kept/a.pt", "mixed/raw/a.csv", "mixed/sub/b.csv", "mixed/__pycache__/loader.pyc"]
    project.write(dict.fromkeys(data, ""))
    links = pinned(
        project, link=(".env", "far/", "./kept", "kept/a.pt", "mixed", "again", "tracked.env")
    ).links
    assert links == {
        **{path: str(project.root / path) for path in [".env", "kept", "mixed/raw", "mixed/sub/b.csv"]},
        "far": str(tmp_path / "disk"),
    }
    assert pinned(project, link=("far/cifar",)).links == {"far": str(tmp_path / "disk")}
    for link, message in [("dta", "there is no dta"), ("../disk", "not a path inside"), (".", "not a path")]:
        with pytest.raises(Refusal, match=message):
            pinned(project, link=(link,))


def test_tracked_symbolic_links_that_leave_the_snapshot_are_pointed_out(project):
    project.write({"../disk/a.csv": "", "src/model.py": ""})
    (project.root / "data").symlink_to("../disk")
    (project.root / "fine").symlink_to("src")
    project.commit()
    assert "unless link names them: data." in notes(project)
    assert "dangle" not in notes(project, link=("data",))
    (project.root / "lib").symlink_to(project.root / "src")
    project.commit()
    with pytest.raises(Refusal, match=r"(?s)lib points into the checkout.*point at src instead"):
        pinned(project)


def test_changes_between_commits_on_two_branches(project):
    project.commit({"a": "1", "b": "1"})
    project.git("switch", "-qc", "side")
    old = project.commit({"a": "2"})
    project.git("switch", "-q", "main")
    new = project.commit({"é b": "2"})
    changes = changes_between(project.root, old, new)
    assert {(one.hash, one.subject, one.removed) for one in changes.commits} == {
        (old[:7], "Change", True),
        (new[:7], "Change", False),
    }
    assert changes.files == ("a", "é b")
    assert changes_between(project.root, "1" * 40, new) is None
    assert changes_between(project.root, "--output=file", new) is None
