import subprocess
import sys

import pandas as pd
import pytest

import wbsweep
from tests.results.launches import finished, trial
from tests.support.project import TRAIN
from wbsweep.errors import Refusal


def test_pandas_takes_the_trials_and_the_query_of_the_history_finds_them(project, monkeypatch):
    net = {"parameters": {"act": {"value": "relu"}}}
    project.grid(
        parameters={"x": {"values": [3, 2]}, "net": net, "batch-size": {"value": 8}}, script=TRAIN * 2
    )
    id = project.launch()
    monkeypatch.chdir(project.root / "sweep_history")
    launch = wbsweep.load()
    frame = pd.DataFrame(launch.trials())
    assert frame[["launch", "state", "x", "net.act", "metric", "loss"]].values.tolist() == [
        [id, "done", 3, "relu", 9, 9],
        [id, "done", 2, "relu", 4, 4],
    ]
    query = (project.root / "sweep_history/sweep_history.txt").read_text().partition("fixed: ")[2].strip()
    assert len(frame.query(query)) == 2
    assert launch.best() == {"x": 2, "net": {"act": "relu"}, "batch-size": 8}
    assert sorted(pd.DataFrame(launch.curves())["value"]) == [4, 4, 9, 9]
    assert launch.record.code.commit == project.git("rev-parse", "HEAD")
    with pytest.raises(Refusal, match="No launch"):
        wbsweep.load("nothing")


def test_a_parameter_keeps_its_name(project, monkeypatch):
    id = finished(project, [trial({"loss": "mse", "metric": "cosine"}, 0.5, best=0.25)])
    monkeypatch.chdir(project.root)
    [row] = wbsweep.load(id[:5]).trials(reduce="best")
    assert (
        row.items() >= {"loss": "mse", "metric": "cosine", "metric.loss": 0.5, "wbsweep.metric": 0.25}.items()
    )


def test_importing_the_package_imports_nothing_else():
    code = "import sys; before = set(sys.modules); import wbsweep; print(*set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["wbsweep"]
