"""Records and launch folders that a release stored open, whole, in every later one.

Each FORMAT folder holds what that format's release wrote. Never edit one: a new format gets a new folder.
`launches/` is `.wbsweep/`, without the snapshot and the agent, which can be made again.
"""

import shutil
from pathlib import Path

import pytest

from tests.support.trials import by_x

FORMATS = sorted(Path(__file__).parent.glob("format-*"))


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def stored(request, project):
    shutil.copytree(request.param / "sweep_history", project.root / "sweep_history")
    project.commit()
    return request.param


def assert_is_whole(project):
    status = project.status()
    assert by_x(status) == {1: "done", 2: "failed", 3: "done", 4: "done"}
    assert by_x(status, "metric") == {1: 1, 2: None, 3: 3, 4: 4}
    assert by_x(status, "attempts") == {1: 1, 2: 2, 3: 2, 4: 1}
    assert status["outcome"] == "failed"
    record = project.json("history", status["launch"])
    assert (record["name"], record["settings"]["retries"], len(record["batches"])) == ("stored", 1, 2)
    assert "values: [1, 2, 3, 4]" in record["sweep_text"]
    assert "The best is 1" in project.run("results", "--best").stdout
    project.run("report")
    return status


def test_a_record_opens_with_no_launch_folder(project, stored):
    assert_is_whole(project)


def test_a_launch_folder_opens_with_no_kept_results(project, stored):
    shutil.copytree(stored / "launches", project.root / ".wbsweep", symlinks=True)
    for results in project.root.glob("sweep_history/*.results.jsonl"):
        results.unlink()
    status = assert_is_whole(project)
    assert [job["state"] for job in status["jobs"]] == ["ended", "ended"]
    assert "ValueError: 2" in project.run("logs", "--failed").stdout
