import argparse
import json
import math

import pytest
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import example, given, settings
from hypothesis import strategies as st

from wbsweep.agent.macros import MacroError, envvar_names, expand_command, params_as_yaml, run_name

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0")) | st.text("\\'\"${}[],:= \na1e.-")
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | TEXT


def expand(command, params, environ=None):
    return expand_command(
        command, params, program="t.py", json_file="p.json", output_dir="/out", environ=environ
    )


def test_macros_expand_once_and_never_inside_values():
    command = [
        "${env}",
        "${interpreter}",
        "${program}",
        "${args}",
        "${args_json_file}",
        "${envvar:D}/${x}",
        "-o${output_dir}",
    ]
    words = expand(command, {"a": "${envvar:D} ${args}"}, {"D": "${output_dir}\\1"})
    assert words == [
        "/usr/bin/env",
        "python",
        "t.py",
        "--a=${envvar:D} ${args}",
        "p.json",
        "${output_dir}\\1/${x}",
        "-o/out",
    ]


def test_an_unset_variable_is_named_and_a_preview_shows_none():
    command = ["--data=${envvar:DATA}/${envvar:split}"]
    with pytest.raises(MacroError, match="split is not set"):
        expand(command, {}, {"DATA": ""})
    assert expand(command, {}, None) == command
    assert envvar_names(command) == {"DATA", "split"}


def test_argparse_reads_back_what_args_argparse_gives():
    parser = argparse.ArgumentParser()
    parser.add_argument("--amp", action="store_true")
    parser.add_argument("--debug", action="store_true")
    parser.add_argument("--resume")
    parser.add_argument("--tag")
    parser.add_argument("--shifts", type=float, nargs="*")
    parser.add_argument("--layers", nargs="*")
    parser.add_argument("--opt.lr", type=float)
    params = {
        "amp": True,
        "debug": False,
        "resume": None,
        "tag": "-a b",
        "shifts": [-1e-07, 0, 2.5],
        "layers": [],
    }
    words = expand(["${args_argparse}"], {**params, "opt": {"lr": -1e-05}})
    assert vars(parser.parse_args(words)) == {**params, "opt.lr": -1e-05}


HYDRA_KEYS = st.from_regex(r"k[a-z _:,=.\[\]{}]{0,4}z", fullmatch=True)


@seeded
@given(SCALARS | st.lists(SCALARS | st.lists(SCALARS) | st.dictionaries(HYDRA_KEYS, SCALARS), max_size=4))
@example(["null", "True", "INF", "nan", "1e5", "007", "", "a\\", "it's", "\\'", "a,b", "range(3)", "x/y.z"])
@example({})
def test_hydra_reads_back_what_args_hydra_gives(value):
    (override,) = OverridesParser.create().parse_overrides(expand(["${args_hydra}"], {"model": {"a": value}}))
    assert override.key_or_group == "model.a"
    assert not override.is_sweep_override()
    assert json.dumps(override.value()) == json.dumps(value)


@seeded
@given(
    st.dictionaries(
        TEXT,
        st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=6),
        max_size=3,
    )
)
@example({"n": 1e-05, "on": [1e16, -math.inf, math.nan], "text": "1e-05 \x7f\x85\u2028😀", "y": "yes"})
def test_pyyaml_reads_back_the_parameter_file(params):
    read = yaml.safe_load(params_as_yaml(params).encode("ascii"))
    assert read.pop("wandb_version") == 1
    assert json.dumps(read) == json.dumps({name: {"value": value} for name, value in params.items()})


@pytest.mark.parametrize(
    ("template", "name"),
    [
        (None, "lr=0.0123457_model.sizes=[1, 2]"),
        ("{lr:.0e}-bs{bs:04d}-{model.sizes}", "1e-02-bs0032-[1, 2]"),
        ("{decay:.2f} {note}", "None two {bs} lines"),
        ("{bs:>500}" + "x" * 500, "32" + "x" * 126),
    ],
)
def test_run_names(template, name):
    params = {
        "lr": 0.0123456789,
        "bs": 32,
        "model": {"sizes": [1, 2]},
        "decay": None,
        "note": "two {bs}\nlines",
    }
    assert run_name(template, params, ["lr", "model.sizes", "absent"]) == name
