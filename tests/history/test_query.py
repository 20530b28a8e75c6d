"""The fixed values in sweep_history.txt, run through real pandas."""

import math

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.history.records import make_record
from wbsweep.history.folder import History
from wbsweep.history.index import pandas_query


def selected(query, *rows):
    return list(pd.json_normalize(list(rows)).query(query).index)


def test_the_line_selects_the_runs_of_its_launch(tmp_path):
    fixed = {"epochs": 10, "data": {"name": "it's C:\\", "lambda": 1e-05}, "batch-size": 32, "in": True}
    record = make_record()
    History(tmp_path).add(record, ["lr", "model.depth"], fixed)
    _, id, swept, query = (tmp_path / "sweep_history.txt").read_text().rstrip("\n").split("\t")
    assert (id, swept) == (record.id, "swept: lr, model.depth")
    assert selected(query.removeprefix("fixed: "), {**fixed, "epochs": 5}, fixed, {**fixed, "in": False}) == [
        1
    ]


@pytest.mark.parametrize(
    ("value", "other"),
    [
        (None, 1),
        (math.nan, 1.0),
        (math.inf, 1.0),
        (-math.inf, 1.0),
        ([64, 32], 64),
        (["a", None], ["a"]),
        ([], [1]),
        ("1", 1),
        ("@x & y | z", "x"),
    ],
)
def test_values_of_every_kind(value, other):
    assert selected(pandas_query({"a": value, "b.c": 1}), {"a": other, "b.c": 1}, {"a": value, "b.c": 1}) == [
        1
    ]


def test_nothing_fixed_selects_everything():
    assert selected(pandas_query({}), {"lr": 1}, {"lr": 2}) == [0, 1]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    name=st.text("ab1_.-/ é", min_size=1, max_size=5) | st.sampled_from(["lambda", "index", "class"]),
    value=st.text("a'\"\\`@#\n\t {}é", max_size=6),
)
def test_any_text_stays_text(name, value):
    query = pandas_query({name: value, "z-z": 1})
    assert query.isprintable()
    assert selected(query, {name: f"{value}!", "z-z": 1}, {name: value, "z-z": 1}) == [1]
