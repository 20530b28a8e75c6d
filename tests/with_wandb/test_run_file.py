import json
import math
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wbsweep.agent.run_file import BLOCK_SIZE, RunFile, frame

SCRIPT = """
import wandb
with wandb.init() as run:
    run.define_metric("acc", summary="max")
    run.log({"val": {"loss": float("nan"), "top": {"1": -3}}, "huge": float("inf"), "é/x": 1e-30})
    run.log({"text": "12", "flag": True, "none": None, "list": [1], "page": wandb.Html("<p>")})
    for step in range(300):
        run.log({"loss": 1 / (step + 1), "acc": step % 7, "padding": "x" * (100_000 * (step == 150))})
    run.summary["test"] = {"loss": 0.25}
"""
ROWS = [(True, {"loss": 1 / (step + 1), "acc": step % 7}) for step in range(300)]
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@pytest.fixture(scope="module")
def real_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "WANDB_MODE": "offline",
        "WANDB_ERROR_REPORTING": "false",
        "WANDB_BASE_URL": "http://127.0.0.1:9",
        "WANDB__STATS_COREWEAVE_METADATA_BASE_URL": "http://127.0.0.1:9",
    }
    subprocess.run([sys.executable, "-c", SCRIPT], cwd=folder, env=env, check=True, capture_output=True)
    (path,) = folder.glob("wandb/offline-run-*/*.wandb")
    return path


def read(path):
    return list(RunFile(str(path)).read_new())


def test_reads_what_the_real_client_wrote(real_run):
    (is_row, first), *rows, summary = read(real_run)
    assert is_row
    assert math.isnan(first.pop("val.loss"))
    assert first == {"val.top.1": -3, "huge": math.inf, "é/x": 1e-30}
    assert [row for row in rows if row[0]] == ROWS
    assert [numbers for is_row, numbers in rows if not is_row][-1] == {"acc.max": 6}
    assert summary == (False, {"test.loss": 0.25})


@seeded
@given(st.lists(st.floats(0, 1), max_size=8))
def test_a_growing_file_gives_each_row_once(real_run, cuts):
    content, copy = real_run.read_bytes(), real_run.with_name("growing")
    copy.unlink(missing_ok=True)
    reader = RunFile(str(copy))
    found = list(reader.read_new())
    for cut in [*sorted(cuts), 1]:
        copy.write_bytes(content[: round(cut * len(content))])
        found += reader.read_new()
    assert json.dumps(found) == json.dumps(read(real_run))


@seeded
@given(st.floats(0, 0.4), st.binary(min_size=1, max_size=300))
def test_damage_loses_nearby_rows_and_invents_none(real_run, place, garbage):
    content, copy = bytearray(real_run.read_bytes()), real_run.with_name("damaged")
    at = int(place * len(content))
    content[at : at + len(garbage)] = garbage
    copy.write_bytes(content)
    rows = [row for row in read(copy) if "acc" in row[1]]
    assert rows == [row for row in ROWS if row in rows]
    assert rows[-1] == ROWS[-1]


@seeded
@given(st.lists(st.binary(max_size=60), max_size=5), st.integers(0, 20))
def test_records_that_make_no_sense_are_passed_over(real_run, items, room):
    def sized(tag, body):
        return bytes([tag, len(body)]) + body

    good = sized(0x12, sized(0x0A, b"\x0a\x04loss\x82\x01\x017"))
    senseless = [each for item in items for each in (item, sized(0x12, item), sized(0x12, sized(0x0A, item)))]
    content = real_run.read_bytes()[:7]
    for record in [b"\xff" * (BLOCK_SIZE - 14 - room), good, *senseless, good]:  # `room` is left in the block
        content += frame(record, len(content))
    (copy := real_run.with_name("senseless")).write_bytes(content)
    rows = read(copy)
    assert rows[0] == rows[-1] == (True, {"loss": 7})
