import json
import math

import pytest

from wbsweep.config.settings import Settings
from wbsweep.config.space import fixed_values, points
from wbsweep.config.sweep_file import (
    apply_settings,
    for_wandb,
    is_launchable,
    needs_local_controller,
    parse_sweep,
    read_sweep,
)
from wbsweep.errors import Refusal

GRID = "method: grid\nparameters:\n"
RANDOM = "method: random\nparameters:\n"
ONE = GRID + "  x: {values: [1, 2]}\n"


def parse(text):
    return parse_sweep(text, "sweep.yaml")


def aliases(levels, width):
    return "a0: &a0 x\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * width}]\n" for i in range(levels))


def refusal(text):
    with pytest.raises(Refusal) as caught:
        parse(text)
    return str(caught.value)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("1e-4", 0.0001),
        ("3e6", 3000000),
        ("2.0", 2.0),
        ("1_000", 1000),
        ("-.inf", -math.inf),
        ("yes", True),
        ("Off", False),
        ("~", None),
        ("n", "n"),
        ("None", "None"),
        ("2024-01-02", "2024-01-02"),
        ("'010'", "010"),
        ("09", "09"),
        ("!!str 1", "1"),
        ("!!float 1", 1.0),
        ("1.2.3", "1.2.3"),
        ("0x10", 16),
        ("{0: 1e-1, no: [on]}", {"0": 0.1, "no": [True]}),
        ('"\\ud83d\\ude00"', "😀"),
    ],
)
def test_scalars_mean_what_users_mean(typed, meant):
    values = fixed_values(
        parse(GRID + "".join(f"  {name}: {{value: {typed}}}\n" for name in ("n", "y", "on")))
    )
    assert repr(values) == repr({"n": meant, "y": meant, "on": meant})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        f"---\n{GRID}  a: {{values: [é]}}\n  b:\n    values:\n    - é\n---\n".replace("\n", "\r\n"),
        "shared: &s {values: [é]}\nmethod: grid\nmethod: grid\nparameters: {a: *s, b: {<<: *s}}",
        "x: [&p {a: {value: é}, b: {value: 1}}, &q {a: {value: 2}}]\n"
        + GRID
        + "  <<: [*p, *q]\n  b: {value: é}",
        json.dumps({"method": "grid", "parameters": {"a": {"value": "é"}, "b": {"value": "é"}}}, indent="\t"),
    ],
)
def test_files_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "s.yaml").write_bytes(text.encode(encoding))
    sweep = read_sweep(tmp_path / "s.yaml")
    assert (list(points(sweep, 0)), sweep.warnings) == ([{"a": "é", "b": "é"}], ())


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "no `method`"),
        ("- a", 1, "mapping"),
        ("method: grid\nparamters: {}", 1, "Rename `paramters`"),
        (ONE.replace("grid", "bayesian"), 1, "Did you mean `bayes`"),
        (ONE.replace("grid", "bayes"), 1, "needs a `metric`"),
        (GRID + "\tx: 1", 3, "Replace the tab"),
        ("method:\xa0grid\nparameters:", 2, "no-break space"),
        (GRID + "  x: {values: [\u201cadam\u201d]}", 3, "left double quotation mark"),
        (GRID + "  x: {values: [\u22121]}", 3, "minus sign"),
        (GRID + "  x: {values: [1, 2}\n", 3, "not valid YAML"),
        (GRID + "  x: {value: \x07}", 3, "control character"),
        (GRID + '  x: {value: "\\0"}', 3, "NUL"),
        (GRID + '  x: {value: "C:\\UFFFFFFFF"}', 3, "not valid YAML"),
        (GRID + "  x: {value: *.pt}", 3, "alias"),
        (GRID + "  x: {value: !!python/tuple [1]}", 3, "tag"),
        (ONE + "---\n" + ONE, 5, "second document"),
        (ONE + "  x: {values: [1, 3]}", 4, "twice with different values, first at sweep.yaml:3"),
        (GRID + "  x:\n    values:\n    - 1\n    - 010", 6, "octal"),
        (GRID + "  x: {value: 1:30}", 3, "base 60"),
        (GRID + "  x: {value: 12e4567}", 3, "infinity"),
        (GRID + "  x: {values: []}", 3, "empty `values`"),
        (GRID + "  x: {values: 1}", 3, "not a list"),
        (GRID + "  x: {values: 1,2}", 3, "values: [a, b]"),
        (GRID + "  x: [1, 2]", 3, "x: {values: ...}"),
        (GRID + "  x: {vaules: [1]}", 3, "Did you mean `values`"),
        (GRID + "  x: {value: 1, values: [1]}", 3, "does not go with"),
        (GRID + "  x:\n    value: 1\n    y:\n      value: 2", 5, "`y` indented under it"),
        (GRID + "  x:\n    value: 1\n    q:\n      value: 2", 5, "`q` indented under it"),
        (GRID + "  x:\n  values: [1]", 4, "Indent it further"),
        (ONE + "y:\n  values: [1]", 4, "outside `parameters`"),
        (ONE + "  metric: {name: loss}", 4, "misplaced top-level key"),
        (ONE + "  a.b: {value: 1}\n  a: {parameters: {b: {value: 2}}}", 2, "both a dotted and a nested"),
        (GRID + "  x: {min: 0.1, max: 1}", 3, "a grid cannot"),
        (RANDOM + "  x: {min: 1e-3, max: 1e-5}", 3, "`min` (0.001) above `max`"),
        (RANDOM + "  x: {min: 1, max: 1}", 3, "value: 1"),
        (GRID + "  x: {min: 1, max: [2], distribution: int_uniform}", 3, "must be a number"),
        (RANDOM + "  x: {distribution: q_normal, sigma: 1e308}", 3, "1e100"),
        (RANDOM + "  x: {min: 1}", 3, "no `max`"),
        (RANDOM + "  x: {min: low, max: .inf}", 3, "finite"),
        (RANDOM + "  x: {distribution: int_uniform, min: 0.5, max: 2}", 3, "not whole"),
        (RANDOM + "  x: {distribution: loguniform, min: -3, max: 2}", 3, "Did you mean `log_uniform`"),
        (RANDOM + "  x: {distribution: log_uniform, min: 1e-5, max: 0.1}", 3, "log_uniform_values"),
        (RANDOM + "  x: {distribution: q_log_uniform, min: 32, max: 256}", 3, "q_log_uniform_values"),
        (RANDOM + "  x: {distribution: log_uniform_values, min: 0, max: 1}", 3, "above 0"),
        (RANDOM + "  x: {values: [1, 2], probabilities: [0.5, 0.6]}", 3, "add up to 1"),
        (RANDOM + "  x: {values: [1, 2], probabilities: [1]}", 3, "2 values but 1"),
        (ONE + "metric: {name: loss, goal: maximise}", 4, "Did you mean `maximize`"),
        (ONE + "metric: {name: loss}\ngoal: maximize", 5, "outside `metric`"),
        (ONE + "metric: {goal: maximize}", 4, "no `name`"),
        (ONE + "early_terminate: {type: hyperband, min_iter: 3}", 4, "needs a `metric`"),
        (ONE + "metric: {name: a}\nearly_terminate: {type: hyperband, max_iter: 9}", 5, "no rungs"),
        (ONE + "run_cap: 0", 4, ">= 1"),
        (ONE + "job: team/project/job:latest", 4, "W&B Launch"),
        (ONE + "command: python train.py", 4, "must be a list"),
        (ONE + "command:\n- ${arg}", 5, "Did you mean `${args}`"),
        (ONE + "command:\n- ${HOME}", 5, "${envvar:HOME}"),
        (ONE + "command:\n- --amp ${args}", 5, "inside a longer word"),
        (ONE + "variants: {a: {x: 3}}", 4, "both swept and set"),
        (ONE + "variants:\n  a: {y: 1}\n  b: {y: 1.0}", 6, "are the same"),
        (ONE + "variants: {a: {y: {values: [1]}}}", 4, "plain values"),
        (ONE + "exclude: [{xx: 1}]", 4, "Did you mean `x`"),
        (ONE + "exclude: [{x: 3}]", 4, "one of: 1, 2"),
        (ONE + "exclude: [{x: 1}, {x: 2}]", 4, "leaves no trial"),
        (RANDOM + "  x: {value: 1}\n  y: {min: 0, max: 0.5}\nexclude: [{x: 1}]", 5, "leaves no trial"),
        pytest.param(GRID + "  x: {value: " + "[" * 100_000, 3, "limit of 50", id="deep"),
        pytest.param(aliases(levels=99, width=1), 51, "limit of 50", id="deep aliases"),
        pytest.param(aliases(levels=9, width=10), 7, "aliases written out", id="alias bomb"),
    ],
)
def test_faults_are_refused_with_their_line(text, line, words):
    message = refusal(text)
    assert f"sweep.yaml:{line}: " in message
    assert words in message


def test_all_faults_come_at_once_in_the_order_of_the_file():
    message = refusal(
        "command: ['${nope}']\nmethod: bayes\nparameters:\n  a: {values: []}\n  b: {min: 2, max: 1}"
    )
    assert [line.split(":")[1] for line in message.splitlines() if line.startswith("sweep")] == list("1245")


@pytest.mark.parametrize(
    ("data", "words"),
    [(b"#" * (2**20 + 1), "1 MiB"), (b"a: 1\n# caf\xe9", "s.yaml:2: .*UTF-8")],
    ids=["large", "latin-1"],
)
def test_files_that_cannot_be_read(tmp_path, data, words):
    (tmp_path / "s.yaml").write_bytes(data)
    with pytest.raises(Refusal, match=words):
        read_sweep(tmp_path / "s.yaml")


def test_the_upload_has_the_settings_and_only_wandbs_keys():
    sweep = parse(
        "sweep_name: scan\ndocker_image: i\ndescription: why\nrun_cap: 9\nporject: p\nprofile: big\n"
        "metric: {name: loss, impute: best}\nearly_terminate: {type: hyperband, min_iter: 2}\n"
        "command: [bash, '${program}', 3.10]\n"
        + GRID
        + "  g: {parameters: {seed: {value: 7}, k: {min: 1, max: 2}}}"
    )
    assert sweep.warnings == (
        "sweep.yaml:5: `porject` is not a key that wbsweep knows, and is left out. Did you mean `project`?",
    )
    assert not is_launchable(sweep)
    settings = Settings(
        program="t.sh", count=3, entity="lab", seeds=2, seed_offset=5, seed_parameter="g.seed"
    )
    sweep = apply_settings(sweep, settings)
    assert is_launchable(sweep)
    assert needs_local_controller(sweep) is None
    assert for_wandb(sweep) == {
        "name": "scan",
        "description": "why",
        "method": "grid",
        "program": "t.sh",
        "command": ["bash", "${program}", "3.10"],
        "entity": "lab",
        "run_cap": 3,
        "metric": {"name": "loss", "goal": "minimize", "impute": "best"},
        "early_terminate": {"type": "hyperband", "min_iter": 2, "eta": 3, "strict": True},
        "parameters": {
            "g": {
                "parameters": {
                    "k": {"distribution": "int_uniform", "min": 1, "max": 2},
                    "seed": {"values": [5, 6]},
                }
            }
        },
    }


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (ONE + "variants: {a: {y: 1}}", "variants"),
        (ONE + "exclude: [{x: 1}]", "exclude"),
        (ONE.replace("grid", "random"), "seeds"),
        (ONE + "  checkpoint: {values: [['1234e56']]}", "`checkpoint`"),
        (ONE + "  clip: {value: .inf}", "`clip`"),
    ],
)
def test_what_the_server_cannot_do(text, why):
    assert why in needs_local_controller(apply_settings(parse(text), Settings(seeds=2)))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (Settings(run_name="{xx}"), "Did you mean `x`"),
        (Settings(run_name="{x:.2q}"), "unknown format"),
        (Settings(seeds=10**30), "limit"),
        (Settings(seeds=2, seed_parameter="y"), "cannot go to `y`"),
    ],
)
def test_settings_that_do_not_fit_the_sweep(settings, words):
    with pytest.raises(Refusal, match=words):
        apply_settings(parse(ONE + "variants: {a: {y: 1}}"), settings)
