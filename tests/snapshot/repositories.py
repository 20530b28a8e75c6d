"""Real repositories, and the way that code takes from one into a job's folder."""

import os
import subprocess
import tempfile
from pathlib import Path

from tests.support.project import Project
from wbsweep.config.sections.git import GitSettings
from wbsweep.config.settings import Settings
from wbsweep.snapshot.archive import archive
from wbsweep.snapshot.fetch import fetch_lines
from wbsweep.snapshot.pin import pin
from wbsweep.store.code import GIT_CREDENTIALS

ALLOW_LOCAL_SUBMODULES = ("-c", "protocol.file.allow=always")


def settings_of(**options):
    git = {name: options.pop(name) for name in list(options) if name in GitSettings.__dataclass_fields__}
    return Settings(git=GitSettings(**git), **options)


def pinned(project, patch=None, **options):
    return pin(project.root, settings_of(**options), own_files=[project.root / "sweep.yaml"], patch=patch)


def job_script(code, runs):
    lines = fetch_lines(code, str(runs), str(runs / "uncommitted.patch"))
    return "\n".join(["#!/bin/sh", "set -eu", "fetch() {", "into=$1", *lines, "}", 'fetch "$1"', ""])


def run_job(code, runs, env=None):
    """The finished job; `.into` is its folder."""
    into = Path(tempfile.mkdtemp(dir=runs, prefix="it's $(into) \\n"))
    done = subprocess.run(
        ["/bin/sh", "-c", job_script(code, runs), "sh", into],
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
    )
    done.into = into
    return done


def archived(project, a_pin, **options):
    """The code, and the new runs folder that holds its archive and patch."""
    runs = Path(tempfile.mkdtemp(dir=project.root.parent, prefix="run's `folder` $x é"))
    (runs / "uncommitted.patch").write_bytes(a_pin.patch)
    return archive(project.root, a_pin, runs, settings_of(**options)), runs


def delivered(project, a_pin):
    """The folder that a job gets."""
    done = run_job(*archived(project, a_pin), env={GIT_CREDENTIALS: a_pin.credentials or ""})
    assert done.returncode == 0, done.stderr
    return done.into


def contents(folder):
    """Each file's run bit and bytes, and each link's target."""
    return {
        path.relative_to(folder).as_posix(): (
            os.readlink(path) if path.is_symlink() else (bool(path.stat().st_mode & 0o100), path.read_bytes())
        )
        for path in folder.rglob("*")
        if path.is_symlink() or path.is_file()
    }


def checked_out(project):
    return {path: what for path, what in contents(project.root).items() if ".git" not in path.split("/")}


def opened(root):
    """A repository that git itself has made."""
    project = Project.__new__(Project)
    project.root, project.left_running = root, False
    return project


def cloned(project, name, *options):
    root = project.root.parent / name
    project.git(*ALLOW_LOCAL_SUBMODULES, "clone", "-q", *options, project.root.as_uri(), root)
    return opened(root)


def published(project):
    """Pushes to a new bare repository beside the project, its origin."""
    remote = project.root.with_suffix(".git")
    project.git("init", "-q", "--bare", remote)
    project.git("remote", "add", "origin", remote.as_uri())
    project.git("push", "-q", "-u", "origin", "main")
    return remote.as_uri()


def add_submodule(project, path, files):
    """A new published repository, added by a relative address. Returns its checkout within the project."""
    source = Project(project.root.parent / path.replace("/", "-"))
    source.commit(files)
    published(source)
    project.git(*ALLOW_LOCAL_SUBMODULES, "submodule", "add", "-q", f"../{source.root.name}.git", path)
    project.commit()
    return opened(project.root / path)
