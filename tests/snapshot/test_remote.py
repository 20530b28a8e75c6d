"""Clone mode and `git.require_pushed`: what the remote really has, and where a token goes."""

import base64
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.snapshot.repositories import add_submodule, archived, cloned, delivered, pinned, published, run_job
from wbsweep.errors import Refusal

TOKEN = "s3cret/t0ken:$x"
TOKEN_IN_URL = "s3cret%2Ft0ken:$x"


class GitOverHttp(BaseHTTPRequestHandler):
    """git's own CGI program behind a password."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Authorization") != "Basic " + base64.b64encode(f"me:{TOKEN}".encode()).decode():
            self.wfile.write(b'HTTP/1.0 401 Who\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
            return
        path, _, query = self.path.partition("?")
        env = {
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "PATH_INFO": path,
            "QUERY_STRING": query,
        }
        done = subprocess.run([shutil.which("git"), "http-backend"], input=body, env=env, capture_output=True)
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + done.stdout)

    do_POST = do_GET


@pytest.fixture
def host(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), GitOverHttp) as server:
        server.folder = tmp_path
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def holding_the_token(folder):
    files = [path for top in (folder, Path(os.environ["HOME"])) for path in top.rglob("*") if path.is_file()]
    return [path for path in files if b"s3cret" in path.read_bytes()]


@pytest.mark.parametrize("asking", [{"clone_url": "origin"}, {"require_pushed": True}])
def test_the_remote_is_asked_and_not_the_tracking_refs(project, asking):
    first = project.commit({"train.py": "1"})
    remote = published(project)
    second = project.commit({"train.py": "2"})
    assert pinned(project, commit=first, **asking).code.commit == first
    with pytest.raises(Refusal, match=f"{second[:10]} is not on {remote}"):
        pinned(project, **asking)

    colleague = cloned(project, "colleague")
    colleague.commit({"train.py": "3"})
    colleague.git("push", "-q", remote, "main")
    assert pinned(project, **asking).code.commit == second

    project.git("fetch", "-q")
    colleague.git("push", "-q", "--force", remote, f"{first}:main")
    with pytest.raises(Refusal, match="is not on"):
        pinned(project, **asking)


def test_an_old_commit_in_a_shallow_clone_is_found_on_the_remote(project):
    first = project.commit({"train.py": "1"})
    project.commit({"train.py": "2"})
    shallow = cloned(project, "shallow", "--depth=1")
    shallow.git("fetch", "-q", "--depth=1", "origin", first)
    folder = delivered(shallow, pinned(shallow, commit=first, clone_url="origin"))
    assert (folder / "train.py").read_text() == "1"


def test_a_submodules_commit_must_be_pushed_too(project):
    project.commit()
    published(project)
    add_submodule(project, "library", {"model.py": "1"}).commit({"model.py": "2"})
    project.commit()
    project.git("push", "-q")
    with pytest.raises(Refusal, match=r"of the submodule library is not on .*library\.git"):
        pinned(project, clone_url="../repo.git")


def test_a_server_that_hands_out_only_branches_will_do(project):
    project.commit()
    published(project)
    library = add_submodule(project, "library", {"model.py": "1"})
    a_commit = project.commit({"train.py": "1"})
    for one in (library, project):
        one.commit({"model.py": "2"})
        one.git("push", "-q")
    project.git("config", "--global", "protocol.version", "0")
    folder = delivered(project, pinned(project, commit=a_commit, clone_url="origin"))
    assert (folder / "library/model.py").read_text() == "1"


def test_a_missing_remote_is_named_at_launch_and_in_the_job(project):
    project.commit()
    with pytest.raises(Refusal, match="has no remote"):
        pinned(project, require_pushed=True)
    published(project)
    code, runs = archived(project, pinned(project, clone_url="origin"))
    shutil.rmtree(project.root.with_suffix(".git"))
    with pytest.raises(Refusal, match="Could not ask"):
        pinned(project, clone_url="origin")
    job = run_job(code, runs)
    assert (job.returncode, "wbsweep: Could not fetch from" in job.stderr) == (1, True)


def test_a_token_opens_the_remote_and_stands_in_no_argument_file_or_message(
    project, host, tmp_path, monkeypatch
):
    project.commit({"train.py": "1"})
    published(project)
    add_submodule(project, "library", {"model.py": "1"})
    project.git("config", "-f", ".gitmodules", "submodule.library.url", "git@127.0.0.1:library.git")
    wanted = project.commit()
    project.git("push", "-q")
    colleague = cloned(project, "colleague")
    colleague.commit()
    colleague.git("push", "-q", "--force", tmp_path / "repo.git", "main")
    project.git("config", "--global", "credential.helper", "store")
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "arguments"))
    monkeypatch.setenv("GIT_SSH_COMMAND", "false")
    monkeypatch.setenv("TOKEN", TOKEN)

    a_pin = pinned(project, clone_url=f"http://me:{TOKEN_IN_URL}@{host}/repo.git")
    assert (
        pinned(project, clone_url=f"http://me:${{envvar:TOKEN}}@{host}/repo.git").credentials == f"me:{TOKEN}"
    )
    assert (a_pin.code.commit, a_pin.code.clone_url) == (wanted, f"http://{host}/repo.git")
    assert (delivered(project, a_pin) / "library/model.py").read_text() == "1"
    with pytest.raises(Refusal, match="Could not ask") as refusal:
        pinned(project, clone_url=f"http://me:s3cret/but-wrong@{host}/repo.git")

    assert "s3cret" not in f"{a_pin!r} {refusal.value}"
    assert "username=%s" in (tmp_path / "arguments").read_text()
    assert holding_the_token(tmp_path) == []


def test_a_launch_keeps_its_token_from_trials_records_and_output(project, host, tmp_path):
    project.grid(xs=[1], script="import os; print(os.environ)")
    published(project)
    done = project.run("-s", "sweep.yaml", "--clone-url", f"http://me:{TOKEN}@{host}/repo.git")
    assert project.status()["counts"]["done"] == 1
    assert "s3cret" not in done.output
    assert holding_the_token(tmp_path) == []
