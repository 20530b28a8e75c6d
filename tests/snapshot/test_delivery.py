"""What reaches a job, as an archive and in clone mode."""

import os
import shutil
import subprocess
import tarfile

import pytest

from tests.snapshot.repositories import (
    ALLOW_LOCAL_SUBMODULES,
    add_submodule,
    archived,
    checked_out,
    cloned,
    contents,
    delivered,
    job_script,
    opened,
    pinned,
    published,
    run_job,
    settings_of,
)
from tests.support.services import required_program
from wbsweep.errors import Refusal
from wbsweep.snapshot.archive import archive
from wbsweep.store.code import Code


@pytest.fixture(params=["archive", "clone"])
def mode(request, project):
    """Settings for each way of travelling. The project has an origin."""
    project.commit()
    published(project)
    return {"clone_url": "origin"} if request.param == "clone" else {}


def commit_and_push(project, files=None):
    project.commit(files)
    project.git("push", "-q", "origin", "HEAD:main")


def use_lfs(project):
    required_program("git-lfs")
    project.git("lfs", "install")
    project.git("lfs", "track", "*.pt")


def test_a_job_gets_exactly_the_files_of_the_commit(project, mode):
    names = [
        "tests/dropped.py",
        "-dash",
        'it\'s é "odd"\n\\',
        os.fsdecode(b"latin\xe9"),
        "long/" * 40 + "name",
    ]
    project.write(dict.fromkeys([*names, "x" * 100, "x" * 101], "$Format:%H$\n"))
    project.write({".gitattributes": "tests export-ignore\n* export-subst\n", "run.sh": "", "empty": ""})
    (project.root / "big").write_bytes(bytes(range(256)) * 10_001)
    (project.root / "run.sh").chmod(0o755)
    (project.root / "link").symlink_to(names[-1])
    (project.root / "dangling").symlink_to("/nowhere")
    commit_and_push(project)
    expected = checked_out(project)
    project.git("config", "--global", "core.autocrlf", "true")
    assert contents(delivered(project, pinned(project, **mode))) == expected


def test_nested_submodules_come_at_their_pinned_commits(project, mode):
    library = add_submodule(project, "vendor/library", {"model.py": "pinned"})
    add_submodule(opened(project.root.parent / "vendor-library"), "inner", {"deep.py": "pinned"})
    opened(project.root.parent / "vendor-library").git("push", "-q")
    library.git("pull", "-q")
    project.git("add", "-A")
    project.git(*ALLOW_LOCAL_SUBMODULES, "submodule", "update", "-q", "--init", "--recursive")
    commit_and_push(project)
    commit, expected = project.git("rev-parse", "HEAD"), checked_out(project)
    assert "vendor/library/inner/deep.py" in expected

    commit_and_push(library, {"model.py": "newer"})
    with pytest.raises(Refusal, match=r"vendor/library/model\.py"):
        pinned(project, **mode)
    project.git("rm", "-qf", "vendor/library")
    project.commit()
    assert contents(delivered(project, pinned(project, commit=commit, **mode))) == expected


def test_a_submodule_is_found_from_a_worktree_and_refused_where_it_was_never_fetched(project, tmp_path):
    project.commit()
    published(project)
    add_submodule(project, "library", {"model.py": "1"})
    project.git("worktree", "add", "-q", "--detach", tmp_path / "tree")
    tree = opened(tmp_path / "tree")
    assert (delivered(tree, pinned(tree)) / "library/model.py").read_text() == "1"
    with pytest.raises(Refusal, match="git submodule update --init"):
        pinned(cloned(project, "bare-bones"))


def test_lfs_content_travels_also_from_submodules_and_old_commits(project, mode):
    use_lfs(project)
    library = add_submodule(project, "library", {"model.py": ""})
    use_lfs(library)
    commit_and_push(library, {"inner.pt": "inner weights"})
    commit_and_push(project, {"weights.pt": "old weights" * 200_000})
    commit, expected = project.git("rev-parse", "HEAD"), checked_out(project)
    commit_and_push(project, {"weights.pt": "new weights"})
    shutil.rmtree(project.root / ".git/lfs/objects")
    assert contents(delivered(project, pinned(project, commit=commit, **mode))) == expected


def test_lfs_content_is_never_silently_a_pointer(project):
    use_lfs(project)
    project.commit({"weights.pt": "committed"})
    project.write({"weights.pt": "changed"})
    assert (delivered(project, pinned(project, only_committed=False)) / "weights.pt").read_text() == "changed"
    with pytest.raises(Refusal, match=r"cannot travel with git\.clone_url: weights\.pt"):
        pinned(project, only_committed=False, clone_url=str(project.root))

    a_pin = pinned(project, patch=b"")
    (project.root / ".git/lfs/objects").rename(project.root / ".git/lfs/away")
    with pytest.raises(Refusal, match=r"weights\.pt is kept in Git LFS"):
        delivered(project, a_pin)
    project.git("config", "lfs.fetchexclude", "weights.pt")
    code, runs = archived(project, a_pin)
    assert "oid sha256" in (run_job(code, runs).into / "weights.pt").read_text()
    shutil.copytree(project.root / ".git/lfs/away", project.root / ".git/lfs/objects", dirs_exist_ok=True)
    code = archive(project.root, a_pin, runs, settings_of())
    assert (run_job(code, runs).into / "weights.pt").read_text() == "committed"


def test_uncommitted_changes_travel_as_previewed_and_again_from_the_patch(project, mode):
    library = add_submodule(project, "library", {"model.py": "1\n", "moved.py": "1\n"})
    files = ["train.py", "gone.py", "run.sh", "old name.py", "to-link", "[x].py", "sweep.yaml"]
    commit_and_push(project, {name: f"{name}\n" for name in files})
    for name, value in {"diff.noprefix": "true", "color.ui": "always", "apply.whitespace": "fix"}.items():
        project.git("config", "--global", name, value)
    library.commit({"moved.py": "2\n"})
    library.write({"model.py": "2\n"})
    project.write({"train.py": "spaces  \r\nno end", "added é.py": "new", "[x].py": "2", "empty": ""})
    (project.root / "added.bin").write_bytes(bytes(range(256)))
    project.git("add", "added é.py", "added.bin")
    project.git("add", "--intent-to-add", "empty")
    project.git("mv", "old name.py", "new name.py")
    (project.root / "gone.py").unlink()
    (project.root / "run.sh").chmod(0o755)
    (project.root / "to-link").unlink()
    (project.root / "to-link").symlink_to("train.py")
    expected = checked_out(project)
    project.write({"sweep.yaml": "does not count", "untracked.py": ""})

    a_pin = pinned(project, only_committed=False, **mode)
    assert {"gone.py", "library/model.py", "library/moved.py", "run.sh"} < set(a_pin.code.dirty_files)
    assert "sweep.yaml" not in a_pin.code.dirty_files
    project.write({"train.py": "edited during the countdown"})
    assert contents(delivered(project, a_pin)) == expected

    project.git("reset", "-q", "--hard", "--recurse-submodules")
    assert archived(project, pinned(project, patch=a_pin.patch, **mode))[0] == archived(project, a_pin)[0]


def test_uncommitted_changes_go_on_top_of_another_commit_if_they_fit(project):
    first = project.commit({"train.py": "1\n", "model.py": "1\n"})
    project.commit({"model.py": "2\n"})
    project.write({"train.py": "edited\n"})
    folder = delivered(project, pinned(project, commit=first, only_committed=False))
    assert [(folder / name).read_text() for name in ("train.py", "model.py")] == ["edited\n", "1\n"]
    project.write({"model.py": "3\n"})
    with pytest.raises(Refusal, match=r"(?s)do not fit on commit.*model\.py"):
        pinned(project, commit=first, only_committed=False)


def test_an_archive_is_named_by_content_made_once_and_mended(project):
    project.commit({"train.py": "1"})
    code, runs = archived(project, pinned(project))
    path = runs / code.archive
    with tarfile.open(path) as tar:
        assert tar.getnames() == ["train.py"]
    inode = path.stat().st_ino
    project.commit({"sweep_history/k3f9qa2m_scan.yaml": "record"})
    assert archive(project.root, pinned(project), runs, settings_of()).archive == code.archive
    assert path.stat().st_ino == inode
    other = cloned(project, "colleague")
    assert archived(other, pinned(other))[0].archive == code.archive

    path.write_bytes(path.read_bytes()[:512] + b"2" + path.read_bytes()[513:])
    job = run_job(code, runs)
    assert (job.returncode, "is damaged" in job.stderr) == (1, True)
    archive(project.root, pinned(project), runs, settings_of())
    assert run_job(code, runs).returncode == 0
    path.unlink()
    assert "Cannot read the snapshot" in run_job(code, runs).stderr
    assert archive(project.root, pinned(project), runs, settings_of()).archive == code.archive
    assert not list(runs.rglob("*.draft"))


def test_archive_dir_keeps_snapshots_out_of_git(project):
    project.commit({"train.py": "1"})
    code, runs = archived(project, pinned(project), archive_dir="store")
    assert (project.root / "store" / code.archive).is_file()
    assert (run_job(code, runs).into / "train.py").read_text() == "1"
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize("verifier", ["openssl", "sha256sum", "shasum"])
def test_any_one_checksum_program_will_do(project, tmp_path, verifier):
    required_program(verifier)
    project.commit({"train.py": "1"})
    code, runs = archived(project, pinned(project))
    (tmp_path / "tar").symlink_to(shutil.which("tar"))
    assert "is needed to verify" in run_job(code, runs, {"PATH": str(tmp_path)}).stderr
    (tmp_path / verifier).symlink_to(shutil.which(verifier))
    assert run_job(code, runs, {"PATH": str(tmp_path)}).returncode == 0


def test_the_lines_pass_shellcheck(tmp_path):
    required_program("shellcheck")
    clone = Code("a" * 40, dirty_files=("a",), clone_url="https://example.com/a.git")
    for code in [Code("a" * 40, archive_sha256="b" * 64), clone]:
        done = subprocess.run(
            ["shellcheck", "-"], input=job_script(code, tmp_path).encode(), capture_output=True
        )
        assert done.returncode == 0, done.stdout.decode()
