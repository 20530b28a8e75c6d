import argparse
import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from wbsweep.cli.flags import add_settings_flags, settings_flags
from wbsweep.config.defaults_file import find_file, load_settings, settings_from_data, settings_to_data
from wbsweep.config.schema import defaults_schema
from wbsweep.config.sweep_file import parse_sweep
from wbsweep.errors import Refusal

KEY = "0123456789abcdef" * 2 + "01234567"
LAB = """
retries: 1
num_machines: 2
image: lab
env: {A: 1, B: 1.10, C: true, D: 010}
setup: module load cuda
profiles:
  gpu: {target: Slurm, num_machines: 4, seeds: 2, env: {A: null}}
"""
OWN = """
extends: lab/base.yaml
retries: 2
trial_timeout: 2h30m
git: {commit: 1234e56}
docker:
profiles:
  short: {extends: gpu, retries: 3}
"""
OLD = """
target: NGC
wandb_key: None
experiment_commandline: "{cmd_clone}; {sweep_cmd}"
image_source_code_dir: /code
sweep_history_dir: past
ignore_uncommited_dirs: "logs/*, notes,"
git: {commit: last, clone_url: None, commit_archive_dir: archives}
docker: {run_cmd_docker: "docker run {agent_cmd}", prefix_agent_commandline_docker: pip install x}
ngc:
  num_machines: 4
  num_gpus: 8
  ngc_instance: dgx.{num_gpus}
  prefix_agent_commandline_ngc: ""
  upload_timeout: 60
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lab").mkdir()
    Path("lab/base.yaml").write_text(LAB)


def flags(*words, only=None):
    parser = argparse.ArgumentParser()
    add_settings_flags(parser, only)
    return settings_flags(parser.parse_args(words))


def load(text, *words, profile=None, sweep=""):
    Path("train.yaml").write_text(text)
    sweep = parse_sweep(f"method: grid\nparameters: {{x: {{value: 1}}}}\n{sweep}", "sweep.yaml")
    return load_settings(Path("train.yaml"), profile, flags(*words), sweep)


def test_each_layer_beats_those_below_it():
    assert load("").target == "local"
    own = load(OWN)
    assert (own.target, own.retries, own.num_machines, own.trial_timeout) == ("docker", 2, 2, 9000)
    assert own.env == {"A": "1", "B": "1.10", "C": "true", "D": "010"}
    assert (own.setup, own.git.commit) == (("module load cuda",), "1234e56")
    short = load(OWN, sweep="profile: short\ndocker_image: mine\nseeds: 5")
    assert (short.target, short.retries, short.num_machines, short.image, short.seeds) == (
        "slurm",
        3,
        4,
        "mine",
        5,
    )
    assert "A" not in short.env
    given = load(
        OWN, "--seeds=7", "--image=i", "--env", "B=x=y", "E=", profile="gpu", sweep="profile: short\nseeds: 5"
    )
    assert (given.retries, given.seeds, given.image) == (2, 7, "i")
    assert given.env == {"B": "x=y", "C": "true", "D": "010", "E": ""}


def test_the_old_scripts_keys_and_flags():
    old = load(OLD)
    assert (old.target, old.wandb_key, old.num_machines, old.num_gpus) == ("ngc", "none", 4, 8)
    assert (old.job_template, old.source_dir, old.history_dir) == (
        "{cmd_clone}; {sweep_cmd}",
        "/code",
        "past",
    )
    assert (old.git.commit, old.git.clone_url, old.git.archive_dir) == ("HEAD", None, "archives")
    assert old.git.ignore_uncommitted == ("logs/*", "notes")
    assert (old.docker.submit, old.docker.setup) == ("docker run {agent_cmd}", ("pip install x",))
    assert (old.ngc.instance, old.ngc.upload_timeout) == ("dgx.{num_gpus}", 60)
    elsewhere = load(OLD, "--target", "docker")
    assert (elsewhere.num_machines, elsewhere.num_gpus) == (1, None)
    given = load(
        OLD, "--num_machines=2", "--ngc.num_gpus=1", "--ngc_instance=i", "--git.commit=v1", "--workspace=w"
    )
    assert (given.num_machines, given.num_gpus, given.git.commit) == (2, 1, "v1")
    assert (given.ngc.instance, given.ngc.workspace) == ("i", "w")


def test_flags_hold_only_what_was_given():
    assert flags() == {}
    words = "--only-committed False --offline --preload a b --preload c --grace 1m --commit 0123 --target NGC"
    assert flags(*words.split()) == {
        "only_committed": False,
        "offline": True,
        "preload": ("a", "b", "c"),
        "grace": 60,
        "git": {"commit": "0123"},
        "target": "ngc",
    }
    assert load(OWN, "--setup", "--trial-timeout", "None") == load(OWN.replace("2h30m", "null") + "setup: []")
    assert flags("--slurm.host=h", "--retries=0", only=["slurm", "retries"]) == {
        "slurm": {"host": "h"},
        "retries": 0,
    }
    with pytest.raises(SystemExit):
        flags("--image=i", only=["retries"])
    with pytest.raises(
        Refusal, match=r"(?s)--num-machines` must be a whole number >= 1.*--env` takes NAME=VALUE"
    ):
        flags("--num-machines=0", "--env", "A")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("retries: 1\nnum_machine: 2", 2, "Did you mean `num_machines`"),
        ("docker:\n  submitt: x", 2, "Did you mean `submit`"),
        ("clone_url: x", 1, "indented under `git:`"),
        ("git.commit: x", 1, "indented under `git:`"),
        ("git: main", 1, "must be a mapping"),
        ("retries: many", 1, "must be a whole number"),
        ("retries: true", 1, "must be a whole number"),
        ("retries: 010", 1, "ambiguous"),
        ("offline: maybe", 1, "true or false"),
        ("target: slrum", 1, "Did you mean `slurm`"),
        ("trial_timeout: 1:30", 1, "2h30m"),
        ("setup:\n- echo a: b", 2, "Quote text"),
        ("env:\n- A=1", 1, "must be a mapping"),
        ("env:\n  my-var: 1", 2, "not a variable's name"),
        ("secrets: [A]\nenv: {A: 1}", 2, "both `env` and `secrets`"),
        ("history_dir: a\nsweep_history_dir: b", 2, "another name"),
        ("extends: train.yaml", 1, "circle"),
        ("extends: nowhere.yaml", 1, "no file nowhere.yaml"),
        ("profiles:\n  a: {extends: b}\n  b: {extends: a}", 3, "circle"),
        ("profiles:\n  unused:\n    retrys: 1", 3, "Did you mean `retries`"),
        # A key in any wrong place is never shown.
        (f"retries: 1\nwandb_key:{KEY}\nimage: i", 2, "not valid YAML"),
        (f"{{wandb_key:{KEY}}}", 1, "not a known key"),
        (f"wandb_key: [{KEY}]", 1, "must be text"),
        (f"wandb_key: *{KEY}", 1, "alias"),
        (f"wandb_key: {KEY}\nwandb_key: x{KEY}", 2, "twice"),
        (f"target: {KEY}", 1, "must be one of"),
        (f"secrets: [WANDB_API_KEY={KEY}]", 1, "not a variable's name"),
        (f"secrets: [a{KEY[1:]}]", 1, "seems to hold a secret"),
        (f"env: {{WANDB_API_KEY: {KEY}}}", 1, "seems to hold a secret"),
        (f"setup:\n- ls\n- wandb login --relogin {KEY}", 3, "seems to hold a secret"),
        (f"setup: pip install git+https://me:{KEY}@example.com/x", 1, "seems to hold a secret"),
    ],
)
def test_faults_are_refused_with_their_line(text, line, words):
    with pytest.raises(Refusal) as caught:
        load(text)
    message = str(caught.value)
    assert f"train.yaml:{line}" in message or f"from line {line}" in message
    assert words in message
    assert KEY[1:20] not in message


def test_what_only_resembles_a_secret_is_accepted():
    env = {"EOS_TOKEN": "end_of_the_text_marker", "HF_TOKEN": "${envvar:MY_HUGGING_FACE_TOKEN}"}
    assert load(json.dumps({"image": "docker://ubuntu:22.04@sha256:ab12", "env": env})).env == env


def test_an_unknown_profile_is_refused():
    with pytest.raises(Refusal, match=r"(?s)no profile `shrot`.*Did you mean `short`"):
        load(OWN, profile="shrot")


@pytest.mark.parametrize(
    ("url", "recorded"),
    [
        (f"https://me:{KEY}@example.com/x.git", "https://example.com/x.git"),
        (f"https://me:a/{KEY}@example.com/x.git", "https://example.com/x.git"),
        (f"https://{KEY}@example.com/x.git", "https://example.com/x.git"),
        (f"https://{KEY}:${{envvar:T}}@example.com/x.git", "https://example.com/x.git"),
        ("https://me:${envvar:T}@example.com/x.git",) * 2,
        ("https://${envvar:T}@example.com/x.git",) * 2,
        ("ssh://git@example.com/x.git",) * 2,
    ],
)
def test_the_record_holds_no_secret(url, recorded):
    settings = load(f"wandb_key: {KEY}", "--clone-url", url)
    data = settings_to_data(settings)
    assert (settings.wandb_key, settings.git.clone_url) == (KEY, url)
    assert (data["wandb_key"], data["git"]["clone_url"]) == ("default", recorded)


def test_settings_come_back_from_the_record():
    settings = load(OWN, "--env", "D=${envvar:DATA}", "N=None", "--wandb-key=none", profile="short")
    data = yaml.safe_load(yaml.safe_dump(settings_to_data(settings)))
    assert settings_from_data(data) == settings
    changed = settings_from_data(data, flags("--retries=9"))
    assert (changed.retries, changed.env["D"]) == (9, "${envvar:DATA}")


def test_a_bare_name_is_looked_for_in_configurations():
    Path("configurations").mkdir()
    for name in ("a.yaml", "configurations/a.yaml", "configurations/scan.yaml"):
        Path(name).touch()
    assert (find_file("a.yaml"), find_file("scan.yaml")) == (Path("a.yaml"), Path("configurations/scan.yaml"))
    with pytest.raises(Refusal, match=r"Did you mean `configurations/scan\.yaml`"):
        find_file("scna.yaml")
    with pytest.raises(Refusal, match="no file lab/scan"):
        find_file("lab/scan.yaml")


def test_the_schema_agrees_with_the_reader():
    Draft202012Validator.check_schema(defaults_schema())
    validator = Draft202012Validator(defaults_schema())
    for good in (
        *map(yaml.safe_load, (LAB.replace("Slurm", "slurm"), OWN, OLD)),
        settings_to_data(load(OWN)),
    ):
        validator.validate(good)
    for bad in (
        "retrys: 1",
        "retries: -1",
        "grace: soon",
        "profiles: {a: {git: {comit: x}}}",
        "target: moon",
    ):
        assert not validator.is_valid(yaml.safe_load(bad)), bad
