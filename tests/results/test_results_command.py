import csv
import io
import json
import os
import subprocess

import pytest

from tests.history.records import add
from tests.results.launches import finished, trial
from tests.support.project import Project
from wbsweep.history.folder import History

# x=1 dips lowest and ends worst; x=3 fails with its second seed.
OVERFITS = """
import json, os, sys
args = {name: int(value) for name, value in (word[2:].split("=") for word in sys.argv[1:])}
if (args["x"], args["seed"]) == (3, 1):
    sys.exit(1)
with open(os.environ["WBSWEEP_METRICS"], "a") as file:
    for loss in {1: [1, 9], 2: [6, 4], 3: [0, 0]}[args["x"]]:
        print(json.dumps({"loss": loss + args["seed"], "accuracy": -loss, "converged": True}), file=file)
"""


def order(project, *args):
    return [(row["params"], row["metric"]) for row in project.json("results", *args)["rows"] if row["place"]]


def test_seeds_are_grouped_and_a_clone_with_only_the_history_agrees(project, tmp_path):
    project.grid(script=OVERFITS)
    project.launch("--seeds", 2, expect=1)
    title, _, heading, first, _, last, *_ = project.run("results", "--show", "accuracy").stdout.splitlines()
    assert "the last value of loss, as the mean over seeds, lowest first" in title
    assert heading.split() == ["#", "loss", "std", "n", "accuracy", "x"]
    assert first.split() == ["1", "4.5", "±", "0.71", "2", "-4", "2"]
    assert last.split() == ["0", "1/2", "0", "3"]
    assert "the best value of loss" in project.run("results", "--reduce", "best").stdout

    project.commit()
    clone = Project(tmp_path / "clone")
    clone.git("pull", "-q", str(project.root))
    for where in (project, clone):
        assert order(where) == [({"x": 2}, 4.5), ({"x": 1}, 9.5)]
        assert order(where, "--reduce", "best") == [({"x": 1}, 1.5), ({"x": 2}, 4.5)]
    assert order(clone, "--minimize", "accuracy") == [({"x": 1}, -9), ({"x": 2}, -4)]
    assert order(clone, "--group-by", "x") == order(clone)
    assert order(clone, "--group-by", "seed") == [({"seed": 0}, pytest.approx(13 / 3)), ({"seed": 1}, 7.5)]
    best = clone.json("results", "--best")
    assert (best["relaunch"].endswith("--top 1"), best["folder"]) == (True, None)
    assert clone.json("results", "--best", "--reduce", "best")["relaunch"] is None  # that would repeat x=2


def test_a_sweep_that_wandb_ran_is_ranked_alike(project, wandb_server):
    project.grid(xs=(3, 1e-05, 2))
    project.launch(env=wandb_server.env)
    assert project.json("history")[0]["controller"] == "wandb"
    assert order(project) == [({"x": x}, x**2) for x in (1e-05, 2, 3)]
    assert project.json("results", "--best")["command"][-1] == "--x=1e-05"


def test_the_printed_commands_give_the_program_what_the_best_trial_got(project):
    script = """
    import json, os, sys, yaml
    config = yaml.safe_load(open(os.environ["WANDB_SWEEP_PARAM_PATH"]))
    *words, params_file, folder = sys.argv[1:]
    seen = [words, config, json.load(open(params_file)), os.environ["NOTE"], os.path.basename(os.getcwd())]
    print(json.dumps(seen), file=open(os.path.dirname(folder) + "/seen.json", "w"))
    print(json.dumps(seen))
    print(json.dumps({"loss": config["x"]["value"]}), file=open(os.environ["WBSWEEP_METRICS"], "a"))
    """
    command = ["${env}", "${interpreter}", "${program}", "${args}", "--at=${envvar:SITE}/a b", ""]
    parameters = {"x": {"values": [1, 1e-05]}, "text": {"value": "it's $(touch x) `id` \\n %s\n\t*"}}
    project.commit(
        {"src/train.py": script, "train.yaml": {"workdir": "src", "env": {"NOTE": "${envvar:SITE}!"}}}
    )
    project.grid(parameters=parameters, command=[*command, "${args_json_file}", "${output_dir}/model"])
    env = {"SITE": "north pole"}
    launch = project.launch("-d", "train.yaml", env=env)
    best = project.json("results", "--best")
    folder = project.trial_folder(launch, best["trials"][0]["id"])
    seen = folder / "output/seen.json"

    printed = project.run("results", "--best", env={"COLUMNS": "40"}).stdout
    lines = printed.partition(f"by hand, at commit {best['commit'][:10]}\n")[2]
    env |= {"TMPDIR": str(project.root.parent)}
    again = subprocess.run(["sh", "-ec", lines], cwd=project.root, env=os.environ | env, capture_output=True)
    assert json.loads(again.stdout) == json.loads(seen.read_text())
    assert "--x=1e-05" in best["command"]
    assert "north pole" not in printed

    assert f"  {folder}\n" in printed
    reusing = project.run("-s", "sweep.yaml", "-d", "train.yaml", "--reuse", env=env | {"COLUMNS": "999"})
    assert f"folder {folder} reused 2 from {launch}" in " ".join(reusing.stdout.split())


def test_launches_are_ranked_together_and_reused_trials_count_once(project):
    first = finished(project, [trial({"x": 1}, 3), trial({"x": 2}, 1)])
    second = finished(project, [trial({"x": 2}, 1, origin=first), trial({"x": 2, "y": 5}, 2)], days=1)
    rows = project.json("results", first, second, first)["rows"]
    assert [(row["launch"], row["metric"]) for row in rows] == [(first, 1), (second, 2), (first, 3)]
    assert order(project, first, second, "--group-by", "x") == [({"x": 2}, 1.5), ({"x": 1}, 3)]
    assert order(project, first, second, "--group-by", "launch")[0] == ({"launch": second}, 1.5)
    assert order(project, second, "--top", 1) == [({"x": 2}, 1)]


def test_variants_can_be_pooled(project):
    variants = {"small": {"width": 8}, "large": {"width": 64}}
    finished(
        project,
        [trial({"x": x, "width": w}, x / w) for x in (1, 3) for w in (8, 64)],
        sweep={"variants": variants},
    )
    assert order(project, "--group-by", "variant") == [
        ({"variant": "large"}, 2 / 64),
        ({"variant": "small"}, 2 / 8),
    ]


def test_what_cannot_be_ranked_is_refused_with_the_reason(project):
    trials = [trial({"x": 1}, 1, metrics={"acc": 0.5})]
    ours = finished(project, trials)
    other = finished(project, trials, sweep={"metric": {"name": "acc", "goal": "maximize"}})
    by_best = finished(project, trials, settings={"reduce": "best"})
    failed = finished(project, [trial({"x": 1}, 1, "failed")])
    elsewhere = add(History(project.root / "sweep_history")).id
    for args, message in [
        ((ours, other), "is to maximize acc"),
        ((ours, by_best), "--reduce last"),
        ((ours, "--show", "lss"), "Choose from: acc, loss"),
        ((ours, "--group-by", "y"), "parameter named 'y'"),
        ((ours, "--maximize", "acc", "--reduce", "best"), "Best values are kept only"),
        ((failed, "--best"), "No trial has finished"),
        ((elsewhere,), "commit the history"),
    ]:
        assert message in project.run("results", *args, expect=2).stderr
    assert len(order(project, ours, other, "--maximize", "acc")) == 2


def test_exports_keep_text_as_text_and_numbers_as_numbers(project):
    texts = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", 'a,"b"\nc', r"50% of $x_1 & \input{a}"]
    trials = [trial({"=t": text, "loss": "mse", "state": -1}, -index / 3) for index, text in enumerate(texts)]
    finished(project, trials)
    rows = list(csv.DictReader(io.StringIO(project.run("results", "--csv").stdout)))[::-1]
    assert [row["'=t"] for row in rows] == [*(f"'{text}" for text in texts[:5]), *texts[5:]]
    expected = {"loss": "mse", "state": "-1", "metric.loss": repr(-1 / 3), "wbsweep.state": "done"}
    assert rows[1].items() >= {**expected, "reduce": "last"}.items()

    latex = project.run("results", "--latex").stdout.splitlines()
    assert latex[:2] == ["% ranked by the last value of loss, lowest first", r"\begin{tabular}{rrl}"]
    assert latex[5] == r"1 & -2 & 50\% of \$x\_1 \& \textbackslash{}input\{a\} \\"
    assert len(latex) == 7 + len(texts)


def test_a_narrow_screen_loses_no_value(project):
    names = [f"parameter_{index}" for index in range(8)]
    finished(project, [trial(dict.fromkeys(names, f"[b]v{row}"), row) for row in range(3)])
    narrow = project.run("results", env={"COLUMNS": "80"}).stdout
    assert max(map(len, narrow.splitlines())) <= 80
    assert all(f"{name}=[b]v{row}" in narrow for name in names for row in range(3))
    assert project.run("results").stdout.splitlines()[2].split() == ["#", "loss", "trial", *names]


def test_a_sweep_with_no_metric_is_listed_unranked(project):
    finished(project, [trial({"x": x}, metrics={"acc": x}) for x in (1, 2)], sweep={"metric": None})
    assert "not ranked" in project.run("results", "--show", "acc").stdout
    assert "--maximize" in project.run("results", "--best", expect=2).stderr
    assert project.json("results", "--best", "--maximize", "acc")["params"] == {"x": 2}
