"""What a launch's files say holds whatever order they are read in, and however they were damaged."""

import json
import random
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.trials import by_x
from wbsweep.agent.board import Board
from wbsweep.agent.journal import FolderReader, Journal
from wbsweep.agent.layout import LaunchPaths
from wbsweep.agent.ledger import Ledger
from wbsweep.agent.spec import JobSpec
from wbsweep.results.trials import trials_in


def attempt(trial, number, agent, reason, time):
    start = {"event": "start", "trial": trial, "attempt": number, "agent": agent, "time": time}
    end = {"event": "end", "trial": trial, "attempt": number, "reason": reason, "time": time + 1}
    return [start, {**end, "reading": {"metrics": {"loss": number}}}] if reason else [start]


# The second agent's clock is far behind the first's.
EVENTS = [
    {"event": "launch", "format": 1, "retries": 1, "max_restarts": 5},
    *({"event": "plan", "trial": name, "params": {"x": name}} for name in "abcde"),
    {"event": "hello", "agent": "A", "job": "j-0", "host": "h", "slots": 1, "time": 9000},
    {"event": "hello", "agent": "B", "job": "j-1", "host": "h", "slots": 1, "time": 5},
    {"event": "ended", "job": "j-0", "reason": "lost", "detail": "", "failed": True},
    *attempt("a", 1, "A", "exit status", 9001),
    *attempt("a", 2, "B", "done", 6),
    *attempt("b", 1, "A", None, 9003),
    *attempt("c", 1, "A", "signal", 9002),
    *attempt("c", 2, "B", "timeout", 7),
    *attempt("d", 1, "A", "done", 9004),
    {"event": "again", "trial": "d", "after": 1, "afresh": True},
    *attempt("e", 1, "B", None, 8),
]
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["metrics", "best", "x"]), inner)
    ),
    max_leaves=4,
)


def folded(events):
    ledger = Ledger(LaunchPaths("/no/folder"))
    for event in events:
        ledger.apply_if_sound(event)
    return {trial.id: (trial.state, trial.metric) for trial in trials_in(ledger, "loss", "last")}


def test_the_order_and_the_repetition_of_events_do_not_matter():
    expected = {
        "a": ("done", 2),
        "b": ("pending", None),
        "c": ("failed", 2),
        "d": ("pending", None),
        "e": ("running", None),
    }
    for seed in range(200):
        assert folded(random.Random(seed).sample(EVENTS * 2, 2 * len(EVENTS))) == expected


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.data(), JUNK)
def test_an_event_with_a_damaged_field_harms_no_other_trial(data, junk):
    event = data.draw(st.sampled_from([event for event in EVENTS if event.get("trial") == "c"]))
    damaged = {**event, data.draw(st.sampled_from(sorted(event))): junk}
    if damaged["trial"] not in ("a", "b", "d", "e"):
        found = folded([*EVENTS, damaged])
        assert [found[name] for name in "abde"] == [folded(EVENTS)[name] for name in "abde"]


def test_torn_and_damaged_lines_are_passed_over(project, post):
    junk = b'\xff\n[1]\n{"loss": "x"}\n{"loss": 1e999999}\n{"loss": 1' + b"0" * 400 + b"}\n"
    body = f"Path(os.environ['WBSWEEP_METRICS']).write_bytes({junk!r}); log(loss=x)"
    project.grid([1, 2], post.script(body))
    launch = project.launch()
    [journal] = project.root.glob(f".wbsweep/{launch}/journals/*")
    lines = journal.read_bytes().splitlines(keepends=True)
    last_end = json.dumps({**json.loads(lines[-2]), "reason": "signal"}).encode()
    journal.write_bytes(b"".join([b"\0" * 500 + b"\n", b"[" * 10**5 + b"\n", *lines, last_end]))
    assert by_x(project.status(), "metric") == {1: 1, 2: 2}
    assert set(by_x(project.status()).values()) == {"done"}


def test_a_trial_is_not_taken_for_lost_by_an_agent_that_has_yet_to_read_of_its_end(tmp_path):
    paths, spec = LaunchPaths(str(tmp_path)), JobSpec("launch", "commit", ["true"])
    orders = Journal(f"{paths.orders}/orders.jsonl")
    for event in EVENTS[:4]:
        orders.append(event)
    first, second = (Board(spec, paths, job, job.upper()) for job in ("a-0", "b-0"))
    first.record({"event": "hello", "agent": "A-0", "job": "a-0", "host": "h", "slots": 2, "time": 0})
    second.look_for_work()
    claims = [first.take(), first.take()]
    second.ledger.refresh()
    for claim in claims:
        first.finish(claim, "done", "", {})
    orders.append({"event": "ended", "job": "a-0", "reason": "lost", "detail": "", "failed": False})
    assert not second.is_told_to_leave()
    assert (second.take().trial.id, second.take()) == ("c", None)


def test_a_run_that_was_committed_by_accident_is_not_a_trials_own(project, post):
    logs = "import wandb; run = wandb.init(mode='offline', dir='.'); run.log({'loss': 0.001}); run.finish()"
    subprocess.run([sys.executable, "-c", logs], cwd=project.root, check=True)
    subprocess.run(["find", "wandb", "-type", "l", "-delete"], cwd=project.root, check=True)
    project.grid([1], post.script("time.sleep(3.5); log(accuracy=1)"))
    project.launch()
    assert project.git("ls-files", "*.wandb")
    assert by_x(project.status(), "metrics") == {1: {"accuracy": 1}}


@pytest.mark.parametrize(
    ("first_epoch", "counter", "rungs"), [(0, "epoch", [1, 3]), (2, "epoch", [1, 3]), (0, "other", [1])]
)
def test_values_that_a_retry_repeats_do_not_count_towards_rungs(project, post, first_epoch, counter, rungs):
    body = f"""
        for epoch in range(3) if attempt == 1 else range({first_epoch}, 6):
            log(loss=epoch, {counter}=epoch)
        sys.exit(attempt == 1)
    """
    project.grid([1], post.script(body), early_terminate={"type": "hyperband", "min_iter": 2, "eta": 2})
    launch = project.launch("--retries", 1)
    events = FolderReader(f"{project.root}/.wbsweep/{launch}/journals").read_new()
    assert [event["reading"]["rungs"] for event in events if event["event"] == "end"] == [[1], rungs]
