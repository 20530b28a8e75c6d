"""--reuse and relaunch."""

import shutil

import pytest

from tests.support.project import Project
from tests.support.trials import by_x

LOGS = (
    "tell('ran', seed=args.get('seed')); (output / 'model').touch(); log(loss=x + int(args.get('seed', 0)))"
)


def test_an_extended_grid_runs_only_its_new_points(project, post):
    project.grid([1, 2], post.script(LOGS))
    first = project.launch()
    project.grid([1, 2, 3], post.script(LOGS))
    assert "--reuse skips them" in project.run("-s", "sweep.yaml", "--dry-run").stdout
    project.launch("--reuse")
    assert post.xs("ran") == [1, 2, 3]
    assert by_x(project.status(), "origin") == {1: first, 2: first, 3: None}
    assert project.status()["best"]["params"] == {"x": 1}
    project.launch("--reuse")
    assert (post.xs("ran"), project.status()["outcome"]) == ([1, 2, 3], "done")

    assert "other launches reuse" in project.run("clean", first, "--all", "--yes").stdout
    assert len(list(project.root.glob(f".wbsweep/{first}/trials/*/output/model"))) == 2


@pytest.mark.parametrize("change", [["--env", "A=1"], ["--setup", "true"], "code"], ids=str)
def test_nothing_is_reused_after_a_change_unless_asked_for(project, post, change):
    project.grid([1], post.script(LOGS))
    first = project.launch()
    if change == "code":
        change = []
        project.commit({"model.py": "FIXED = True"})
    assert (
        f"--reuse-from {first[:8]}" in project.run("-s", "sweep.yaml", "--reuse", "--dry-run", *change).stdout
    )
    project.launch("--reuse-from", first[:8], *change)
    assert post.xs("ran") == [1]
    project.launch("--reuse", *change, "--env", "B=2")
    assert post.xs("ran") == [1, 1]


def test_a_longer_random_search_reuses_its_first_draws(project, post):
    project.grid(script=post.script(LOGS), method="random", parameters={"x": {"min": 0, "max": 10**9}})
    project.launch("--count", 2)
    project.launch("--count", 3, "--reuse")
    assert len(post.told("ran")) == project.status()["counts"]["done"] == 3


def test_a_colleague_relaunches_from_the_committed_record(project, post, tmp_path):
    parameters = {"x": {"min": 0, "max": 10**9}}
    commit = project.grid(
        script=post.script(LOGS),
        method="random",
        parameters=parameters,
        program=str(project.root / "train.py"),
    )
    launch = project.launch("--count", 3)
    project.commit({"train.py": "raise SystemExit('moved on')", "sweep.yaml": "{}"})
    colleague = Project(tmp_path / "clone")
    colleague.git("pull", "-q", str(project.root))
    shutil.rmtree(project.root)
    assert colleague.status(launch)["counts"]["done"] == 3
    assert "relaunch" in colleague.run("resume", launch, expect=2).stderr
    colleague.run("relaunch", launch, "--parallel", 2)
    assert colleague.status()["commit"] == commit
    assert post.xs("ran")[::2] == post.xs("ran")[1::2]
    assert len(post.told("ran")) == 6


def test_a_dirty_launch_is_relaunched_only_with_its_patch(project, post):
    project.grid([1], "raise SystemExit('committed')")
    project.write({"train.py": post.script(LOGS)})
    launch = project.launch("--only-committed", "false")
    project.git("checkout", "train.py")
    assert f"The same as {launch}" in project.run("relaunch", launch).stdout
    assert post.xs("ran") == [1, 1]
    shutil.rmtree(project.root / ".wbsweep")
    assert "train.py, and their patch is not here" in project.run("relaunch", launch, expect=2).stderr


def test_the_winners_are_repeated_over_seeds(project, post):
    project.grid([5, 1, 9, 3], post.script(LOGS))
    first = project.launch()
    project.launch("--count", 1, "--reuse")
    preview = " ".join(project.run("relaunch", first, "--top", 2, "--seeds", 3).stdout.split())
    assert f"search the 2 best points of {first}, 6 trials" in preview
    assert "Points x=1 seed=0 x=1 seed=1" in preview
    assert f"Changed since {first}" in preview
    repeated = {(each["x"], each["seed"]) for each in post.told("ran")[4:]}
    assert repeated == {(x, seed) for x in (1, 3) for seed in "012"}
    assert "loss 2 ± 1 over 3 seeds at x=1" in project.run("status").stdout


def test_nothing_is_reused_when_a_variable_that_trials_get_has_changed(project, post):
    project.grid([1], post.script(LOGS))
    for dataset in ("a", "a", "b"):
        project.launch("--reuse", "--env", "DATA=${envvar:DATASET}", env={"DATASET": dataset})
    assert post.xs("ran") == [1, 1]


def test_a_reused_trial_that_starts_afresh_keeps_its_new_checkpoint(project, post):
    body = "tell('ran', found=os.listdir(output)); (output / 'ckpt').touch(); sys.exit(attempt == 2)"
    project.grid([1], post.script(body))
    project.launch("--retries", 1)
    project.launch("--retries", 1, "--reuse")
    project.run("resume", "--all")
    assert [each["found"] for each in post.told("ran")] == [[], [], ["ckpt"]]
