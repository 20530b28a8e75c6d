import math
import os
import re
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta, timezone

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.history.records import START, add, make_record
from wbsweep.errors import Refusal
from wbsweep.history.folder import History, new_launch_id
from wbsweep.history.record import BatchRecord
from wbsweep.history.results_file import Summary
from wbsweep.store.trial import Trial

AWKWARD_TEXT = st.text(" \t\n\r#:-.|>'\"\\é😀\x85\u2028\x1ba1", max_size=14) | st.sampled_from(
    ["1e-4", "no", "null", "1:30", "2026-03-01", "=", "<<", "a\n...\n", "a\n---\nb\n\n", "0x10"]
)


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "sweep_history")


@settings(derandomize=True, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck))
@given(text=AWKWARD_TEXT, number=st.floats(allow_nan=False) | st.integers())
def test_a_record_reads_back_exactly(history, text, number):
    batch = BatchRecord("a", START, "slurm", {"a-0": "12_0", "a-1": None}, (text,), {"setup": text})
    record = make_record(
        id="aaaaaaaa_scan",
        sweep_text=text.replace("\r", ""),
        settings={"env": {text: text}, "n": number},
        batches=(batch,),
    )
    history.update(record)
    assert history.read(record.id) == record


def test_the_sweep_file_stands_line_by_line_in_the_record(history):
    record = add(history, sweep_text="method: grid  \r\n# größer 🚀\r\nparameters:\n  x: {value: 1}\n")
    lines = history.record_path(record.id).read_text().splitlines()
    assert {"sweep_text: |", "  method: grid  ", "  # größer 🚀"} <= set(lines)


@pytest.mark.parametrize("index", ["kept", "deleted", "reversed"])
def test_order_comes_from_the_records(history, index):
    tokyo = timezone(timedelta(hours=9))
    newest = add(history, "other", days=2)
    oldest = add(history, time=(START - timedelta(hours=1)).astimezone(tokyo))  # its clock reads the latest
    middle = add(history)
    os.utime(history.record_path(newest.id), (0, 0))
    path = history.folder / "sweep_history.txt"
    if index == "deleted":
        path.unlink()
    elif index == "reversed":
        path.write_text("\r\n".join(reversed(path.read_text().splitlines())))
    assert history.ids() == [newest.id, middle.id, oldest.id]
    assert history.named("scan") == [middle.id, oldest.id]
    assert (history.latest(), history.latest("scan"), history.latest("none")) == (newest, middle, None)


@pytest.mark.parametrize("name", ["../../etc", "a b/c", "学习率", "-rf", "x" * 500, "$(id);`id`", "."])
def test_any_name_gives_a_safe_id_and_finds_its_own_launch(history, name):
    record = add(history, name)
    add(history, f"{name}!", days=1)
    assert re.fullmatch(r"[a-z0-9]{8}_[A-Za-z0-9]([\w.-]{0,46}[A-Za-z0-9])?", record.id)
    assert history.latest(name) == record


def test_a_prefix_must_name_one_launch(history):
    for id in ("abc22222_scan", "abd22222_scan"):
        add(history, id=id)
    assert history.find("abc") == "abc22222_scan"
    with pytest.raises(Refusal, match="abc22222_scan, abd22222_scan"):
        history.find("ab")
    with pytest.raises(Refusal, match="The latest of the sweep scan is abd22222_scan"):
        history.find("scan")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "", "damaged"),
        (lambda text: text[: text.index("batches")], "cut short"),
        (lambda text: text.replace("user:", "<<<<<<< HEAD\nuser:"), r"line \d+"),
        (lambda text: text.replace("trials: 2", "trials: many"), "trials"),
        (lambda text: text.replace("ada", "\0"), "damaged"),
        (lambda text: text.replace("format: 1", "format: 7"), "format 7, from a newer wbsweep"),
    ],
)
def test_a_record_that_cannot_be_read_is_named_and_skipped(history, damage, message):
    good, bad = add(history), add(history, days=1)
    path = history.record_path(bad.id)
    path.write_text(damage(path.read_text()))
    assert history.latest("scan") == good
    assert bad.id in history.skipped[path]
    with pytest.raises(Refusal, match=message):
        history.read(bad.id)


def test_a_checkout_with_windows_line_ends_reads_the_same(history):
    record = add(history, sweep_text="a: 1\nb: 2\n")
    trials = [Trial("a", {"x": 1}, "done"), Trial("b", {"x": 2}, "done")]
    history.write_results(record.id, trials, Summary(outcome="done", counts={"done": 2}))
    for path in history.folder.iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert (history.latest(), history.read_results(record.id)) == (record, trials)


def test_launches_at_the_same_instant_all_keep_their_line(history):
    with ProcessPoolExecutor(4) as pool:
        records = [make_record() for _ in range(40)]
        list(pool.map(history.add, records, [["x"]] * 40, [{"note": "n" * 9000}] * 40))
    lines = (history.folder / "sweep_history.txt").read_text().splitlines()
    assert sorted(line.split("\t")[1] for line in lines) == sorted(history.ids())
    assert len(lines) == 40


@pytest.mark.parametrize("shared_start", [True, False])
def test_two_peoples_records_merge_without_a_conflict(project, shared_start):
    history = History(project.root / "sweep_history")
    first = [add(history)] if shared_start else []
    project.commit()
    project.git("switch", "-qc", "theirs")
    theirs = add(history, days=2)
    project.commit()
    project.git("switch", "-q", "main")
    ours = add(history, days=1)
    project.commit()
    project.git("merge", "-q", "theirs")
    assert history.ids() == [record.id for record in (theirs, ours, *first)]
    assert len((history.folder / "sweep_history.txt").read_text().splitlines()) == 2 + shared_start


def test_results_read_back_whole_or_not_at_all(history):
    id = new_launch_id("scan")
    assert history.read_results(id) is None
    done = Trial("a", {"clip": math.inf, "net": {"act": "a\nb"}}, "done", 1, "done", metric=0.0, best=0.0)
    failed = Trial("b", {}, "failed", 2, "exit status", "exit status 3\nprivate line of the log")
    summary = Summary(outcome="failed", counts={"done": 1, "failed": 1})
    history.write_results(id, [done, failed], summary)
    path = history.results_path(id)
    assert history.read_results(id)[0] == done
    assert "private" not in path.read_text()

    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(Refusal, match="1 of 2 trials"):
        history.read_results(id)
