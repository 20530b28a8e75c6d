import shutil
from dataclasses import replace

import pytest

from tests.history.records import add, make_record, sweep_text
from tests.support.project import TRAIN
from wbsweep.history.folder import History
from wbsweep.history.results_file import Environment, Summary
from wbsweep.launch.compare import compare, side_of
from wbsweep.store.code import Code

SWEEP = """\
program: train.py
method: grid
metric: {name: loss}
parameters:
  lr: {values: [1e-4, 0.01]}
  model:
    parameters:
      depth: {value: 2}
"""
THE_SAME_SWEEP = """\
# Tidied up.
parameters:
  model: {parameters: {depth: {values: [2]}}}
  lr:
    distribution: categorical
    values: [1.0e-2, 0.0001]  # the larger first
metric: {goal: minimize, name: loss}
method: "grid"
command: ["${env}", "${interpreter}", "${program}", "${args}"]
program: train.py
"""


def changes(tmp_path, before, after):
    sides = (side_of(make_record(**fields)) for fields in (before, after))
    return compare(tmp_path, *sides).lines()[1:]


def test_two_files_are_compared_by_value_and_need_no_repository(project):
    edited = SWEEP.replace("1e-4", "0.1, '[red]'").replace("value: 2", "value: 4")
    project.write({"a.yaml": SWEEP, "b.yaml": THE_SAME_SWEEP, "configurations/c.yaml": edited})
    shutil.rmtree(project.root / ".git")
    assert project.json("diff", "a.yaml", "b.yaml")["same"]

    diff = project.json("diff", "b.yaml", "c.yaml")
    lr = next(change for change in diff["parameters"] if change["name"] == "lr")
    assert (lr["added"], lr["removed"], diff["trials"]) == (
        [0.1, "[red]"],
        [0.0001],
        {"before": 2, "after": 3},
    )

    plain = project.run("diff", "a.yaml", "c.yaml", "--side-by-side").stdout
    assert "- depth: {value: 2} + depth: {value: 4}" in " ".join(plain.split())
    assert "added 0.1, [red]; removed 0.0001" in plain
    assert "\x1b" not in plain
    coloured = project.run(
        "diff", "a.yaml", "c.yaml", "--side-by-side", env={"FORCE_COLOR": "1", "TERM": "xterm"}
    )
    assert "\x1b[32m+" in coloured.stdout


def test_launches_differ_by_their_values_settings_and_commits(project):
    project.grid(xs=(1, 2), name="scan")
    first = project.launch()
    assert "not two launches" in project.run("diff", expect=2).stderr
    project.commit()  # of the history alone
    second = project.launch()
    assert project.json("diff")["same"]

    project.commit({"other.yaml": sweep_text(name="scan")})
    assert f"The same as {second}" in project.run("-s", "other.yaml", "--dry-run").stdout

    project.write({"train.py": f"{TRAIN}\n# faster"})
    project.git("commit", "-qam", "Speed up [bold]training")
    project.write({"sweep.yaml": sweep_text({"x": {"values": [2, 3, 4]}}, name="scan")})
    edit = project.json("diff", "sweep.yaml")
    assert (edit["before"], edit["parameters"][0]["added"], edit["code"]) == (second, [3, 4], None)

    preview = project.run("-s", "sweep.yaml", "--retries", 2).stdout
    for output in (preview, project.run("diff").stdout):
        words = " ".join(output.split())
        for expected in (
            "x added 3, 4; removed 1",
            "trials 2 -> 3",
            "retries 0 -> 2",
            "Speed up [bold]training",
        ):
            assert expected in words
    third = project.json("history")[0]["launch"]
    assert project.json("diff", "sweep.yaml")["same"]  # the launch's flags are no edit of the file
    assert [project.json("diff", name)["before"] for name in (first, third)] == [first, second]
    back = project.json("diff", f"sweep_history/{third}.yaml", first)["code"]
    assert back["files"] == ["other.yaml", "train.py"]
    assert back["commits"][0].startswith("- ")


def test_python_packages_and_a_moved_tag_show_in_a_clone_that_has_only_the_history(project):
    history = History(project.root / "sweep_history")
    for day, (python, torch) in enumerate([("3.10.4", "2.1"), ("3.11.9", "2.4")]):
        code = Code(f"{day}" * 40)
        record = add(history, days=day, code=code, image=f"sha256:{day}", settings={"image": "lab:latest"})
        found = Environment(python, {"torch": torch, "numpy": "2.0"})
        history.write_results(record.id, [], Summary(outcome="done", counts={}, environments=(found,)))
    words = " ".join(project.run("diff").stdout.split())
    for expected in (
        "image sha256:0 -> sha256:1",
        "Python 3.10.4 -> 3.11.9",
        "torch 2.1 -> 2.4",
        "git fetch",
    ):
        assert expected in words
    assert "numpy" not in words


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"value": 1}, {"value": "1"}, 'x: 1 -> "1"'),
        ({"value": 1}, {"value": True}, "x: 1 -> true"),
        ({"value": None}, {"value": "null"}, 'x: null -> "null"'),
        ({"value": [1, 2]}, {"value": [2, 1]}, "x: [1, 2] -> [2, 1]"),
        ({"value": [1, 2]}, {"values": [1, 2]}, "x: added 1, 2; removed [1, 2]"),
        ({"min": 1, "max": 4}, {"min": 1.0, "max": 4.0}, "-> {distribution: uniform"),
        ({"values": [1, 2]}, {"values": [1, 2], "probabilities": [0.9, 0.1]}, "probability: 0.9"),
    ],
)
def test_values_that_look_alike_are_told_apart(tmp_path, before, after, expected):
    sides = ({"sweep_text": sweep_text({"x": x}, method="random")} for x in (before, after))
    assert expected in changes(tmp_path, *sides)[0]


@pytest.mark.parametrize(
    ("method", "drawn", "expected"),
    [("grid", False, []), ("random", True, []), ("random", False, ["seed: 1 -> 2"])],
)
def test_the_seed_counts_only_where_it_was_chosen_and_draws_something(tmp_path, method, drawn, expected):
    fields = {"sweep_text": sweep_text(method=method), "seed_drawn": drawn}
    assert changes(tmp_path, *({**fields, "settings": {"seed": seed}} for seed in (1, 2))) == expected


def test_a_whole_number_is_shown_as_it_was_typed(tmp_path):
    stopping = ({"type": "hyperband", "min_iter": 1, "eta": eta} for eta in (2, 2.5))
    sides = ({"sweep_text": sweep_text(early_terminate=each)} for each in stopping)
    assert changes(tmp_path, *sides) == ["early_terminate.eta: 2 -> 2.5"]


def test_other_uncommitted_changes_on_the_same_commit_are_a_change(project):
    code = Code(project.commit(), fingerprint="a", dirty_files=("train.py",))
    assert changes(project.root, {"code": code}, {"code": replace(code, fingerprint="b")}) == [
        "uncommitted: other changes to train.py"
    ]
