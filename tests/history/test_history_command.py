import shutil
from datetime import datetime

from tests.history.records import add, sweep_text
from tests.results.launches import finished, trial
from tests.support.project import TRAIN, wait_for
from wbsweep.history.folder import History


def listed(project, *filters):
    return [entry["launch"] for entry in project.json("history", *filters, env={"TZ": "UTC"})]


def test_a_launch_is_listed_and_shown_in_full(project):
    commit = project.grid(xs=(3, 2), name="scan")
    first = project.launch()
    project.grid(xs=(3, "oops"), name="scan")
    second = project.launch("--retries", 1, expect=1)

    newest, oldest = project.json("history")
    assert (newest["launch"], newest["outcome"]) == (second, "failed")
    assert oldest["commit"] == commit
    assert oldest["best"] == {"metric": "loss", "value": 4, "reduce": "last", "params": {"x": 2}}
    heading, _, row, *_ = project.run("history", env={"COLUMNS": "80"}).stdout.splitlines()
    assert heading.split() == ["launch", "date", "commit", "target", "trials", "outcome", "loss"]
    assert [row.split()[0], *row.split()[-5:]] == [first, commit[:7], "local", "2/2", "done", "4"]

    full = project.json("history", second[:6])
    assert full["sweep_text"] == (project.root / "sweep.yaml").read_text()
    assert "x: added oops; removed 2" in full["diff"]
    assert all(full["batches"][0]["jobs"].values())
    assert "wbsweep" in full["environments"][0]["packages"]
    words = " ".join(project.run("history", second).stdout.split())
    assert "1 done, 1 failed" in words
    assert "retries 1" in words


def test_a_detached_launch_is_running_then_done_with_no_status_between(project):
    gate = project.root / "gate"
    project.grid(
        xs=[1], script=f"import os, time\nwhile not os.path.exists('{gate}'): time.sleep(0.05)\n{TRAIN}"
    )
    launch = project.launch("--detach")
    assert project.json("history")[0]["outcome"] == "running"
    gate.touch()
    wait_for(lambda: project.json("history")[0]["outcome"] == "done")
    shutil.rmtree(project.root / ".wbsweep")
    assert project.json("results", launch)["rows"][0]["metric"] == 1


def test_filters(project):
    history = History(project.root / "sweep_history")
    trials = [trial({"lr": 0.01, "net": {"act": "relu"}}, 1), trial({"lr": 1e-4, "net": {"act": "gelu"}}, 2)]
    ran = finished(project, trials, "lr-scan", days=0)
    listing = sweep_text({"lr": {"values": [0.01, 0.5]}, "amp": {"value": True}, "dims": {"value": [8, 4]}})
    queued = add(history, "lr-fine", days=1, target="slurm", sweep_text=listing).id
    today = add(history, "other", time=datetime.now().astimezone()).id

    assert listed(project) == [today, queued, ran]
    assert listed(project, "--limit", 1) == [today]
    assert listed(project, "--name", "lr-*") == [queued, ran]
    assert listed(project, "--target", "Slurm") == [queued]
    assert listed(project, "--since", "2026-03-02", "--until", "2026-03-02") == [queued]
    assert listed(project, "--since", "1h") == [today]
    assert listed(project, "--where", "lr=1e-2") == [queued, ran]
    assert listed(project, "--where", "lr<0.001", "--where", "net.act=gelu") == [ran]
    assert listed(project, "--where", "lr=0.01", "--where", "net.act=gelu") == []  # in no one trial
    assert listed(project, "--where", "amp=true", "--where", "dims=[8, 4]") == [queued]
    assert listed(project, "--where", "amp=1") == []
    assert "not a condition" in project.run("history", "--where", "lr", expect=2).stderr
    assert "2026-03-01" in project.run("history", "--since", "March", expect=2).stderr


def test_damaged_files_are_reported_and_the_rest_is_listed(project):
    trials = [trial({"x": 1}, 1), trial({"x": 2}, 4, "pruned")]
    good, torn, conflicted = (finished(project, trials, days=day) for day in range(3))
    history = History(project.root / "sweep_history")
    history.results_path(torn).write_text('{"format": 1, "outc')
    history.record_path(conflicted).write_text("<<<<<<< HEAD\nid: a\n=======\n")
    done = project.run("history")
    assert [line.split()[0] for line in done.stdout.splitlines()[1:3]] == [torn, good]
    assert "2/2  done" in done.stdout  # a pruned trial is no loss
    assert f"{conflicted}.yaml is damaged" in done.stderr
    assert f"{torn}.results.jsonl is damaged" in done.stderr
    assert "Restore it from git" in project.run("results", torn, expect=2).stderr


def test_a_long_history_is_cut_in_the_table_but_not_in_json(project):
    assert "No launch" in project.run("history").stdout
    history = History(project.root / "sweep_history")
    ids = [add(history, days=day).id for day in range(45)]
    table = project.run("history").stdout
    assert (ids[-1] in table, ids[0] in table, "--limit 0" in table) == (True, False, True)
    assert ids[0] in project.run("history", "--limit", 0).stdout
    assert listed(project) == ids[::-1]
