"""The mirror, with GNU's tools and with busybox as the other side."""

import os
import subprocess

import pytest

from tests.support.services import required_program
from wbsweep.errors import WbsweepError
from wbsweep.targets.shell import READ_SCRIPT, SH, Shell
from wbsweep.targets.shell_mirror import ShellMirror

AWKWARD = '-it\'s "100%s" $HOME `id` a\\nb é *\n5 .' + os.fsdecode(b"\xff")


@pytest.fixture
def here(tmp_path):
    return tmp_path / "here"


@pytest.fixture
def there(tmp_path):
    return tmp_path / f"there {AWKWARD}"


@pytest.fixture(params=["GNU", "busybox"])
def mirror(request, tmp_path, here, there):
    path = os.environ["PATH"]
    if request.param == "busybox":
        path = tmp_path / "bin"
        path.mkdir()
        subprocess.run([required_program("busybox"), "--install", "-s", path], check=True)
    login = ["env", "-C", str(tmp_path), f"PATH={path}", "sh", "-c", f"printf Welcome; {READ_SCRIPT}"]
    return ShellMirror(Shell("there", lambda: login), here, there.name)


def write(path, content, mode="wb"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, mode) as file:
        file.write(content)


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_push_copies_files_and_skips_a_large_one_that_is_there(mirror, here, there):
    contents = {
        f"{AWKWARD}/{AWKWARD}": bytes(range(256)),
        "snapshots/a.tar": os.urandom(3 << 20),
        "empty": b"",
    }
    for path, content in contents.items():
        write(here / path, content)

    mirror.push(list(contents))
    first = (there / "snapshots/a.tar").stat().st_ino
    mirror.push(list(contents))

    assert (mirror.root, files(there)) == (str(there), contents)
    assert (there / "snapshots/a.tar").stat().st_ino == first


def test_a_push_that_is_cut_short_leaves_nothing(here, there):
    write(here / "big", os.urandom(1 << 20))
    mirror = ShellMirror(
        Shell("there", lambda: ["sh", "-c", 'head -c 500000 | "$@"', "sh", *SH]), here, str(there)
    )

    with pytest.raises(WbsweepError, match="On there: tar"):
        mirror.push(["big"])

    assert list(there.iterdir()) == []


def test_a_pull_brings_only_what_files_have_gained(mirror, here, there):
    mirror.pull(["journals"])
    for name in (AWKWARD, f"{AWKWARD}.d/below", "empty"):
        write(there / "journals" / name, b"" if name == "empty" else b"one\0\n")
    write(there / "other", b"not asked for")
    mirror.pull(["journals", "missing"])
    assert files(here / "journals") == files(there / "journals")

    write(here / "journals" / AWKWARD, b"ONE\0\n")
    write(there / "journals" / AWKWARD, b"two", "ab")
    mirror.pull(["journals"])

    assert (here / "journals" / AWKWARD).read_bytes() == b"ONE\0\ntwo"
    assert not (here / "other").exists()


def test_sizes_and_removal_follow_no_link(mirror, tmp_path, there):
    write(tmp_path / "data/precious", b"x" * 1000)
    write(there / AWKWARD / "a", b"123")
    write(there / AWKWARD / "deep/b", b"45")
    (there / "link").symlink_to("../data")
    paths = [AWKWARD, "link/precious", "link", "missing"]

    assert mirror.sizes(paths) == {AWKWARD: 5, "link": len("../data")}
    mirror.remove(paths)

    assert list(there.iterdir()) == []
    assert (tmp_path / "data/precious").exists()
