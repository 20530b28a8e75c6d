"""What is refused without the service."""

import pytest

LAUNCH = ("-s", "sweep.yaml", "-d", "train.yaml")


def defaults(ngc=(), **settings):
    section = {"workspace": "sweeps", "program": "./no-ngc", **dict(ngc)}
    return {"train.yaml": {"target": "ngc", "image": "nvidia/pytorch:24.05-py3", "ngc": section, **settings}}


def test_all_settings_that_break_the_clients_rules_are_named_at_once(project):
    project.grid()
    section = {
        "workspace": "ws:/mnt",
        "team": "9",
        "job_name": "_{commit}",
        "datasets": ["123", "5:/result"],
        "ports": [1729, "web:80", "80/tcp", 81, "081"],
    }
    project.write(defaults(section, image="python:3.11", num_gpus=9))

    said = project.run(*LAUNCH, expect=2).stderr

    wrong = ("'ws:/mnt'", "'9'", "'_00000000'", "'123'", "two things at /result", "'python:3.11'", "is 9")
    assert [text for text in (*wrong, "'1729'", "'web:80'", "'80/tcp'", "81 twice") if text not in said] == []
    assert not (project.root / ".wbsweep").exists()


@pytest.mark.parametrize(
    ("sweep", "settings", "said"),
    [
        ({"method": "bayes", "run_cap": 3}, {}, "cannot run on NGC"),
        ({}, {"link": ["data"]}, "ngc.datasets"),
        ({}, {"ngc": {"job_name": "{sweep}"}}, "Did you mean {sweep_hash}"),
        ({}, {"ngc": {"submit": "my-wrapper {agent_cmd}"}}, "--target custom"),
        ({}, {}, "There is no ngc program at ./no-ngc"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(project, sweep, settings, said):
    project.write({".gitignore": "data\n", "data/set.txt": ""})
    project.grid(**sweep)
    project.write(defaults(**settings))

    assert said in project.run(*LAUNCH, expect=2).stderr
    assert not (project.root / ".wbsweep").exists()


def test_a_dry_run_needs_no_ngc_and_shows_no_value_of_a_variable(project):
    project.grid(command=["python", "train.py", "${envvar:DATA}", "${envvar:PLAIN}"])
    project.write(defaults(env={"PLAIN": "given"}))

    dry = project.json(*LAUNCH, "--dry-run", env={"DATA": "/private/place", "PLAIN": "here"})

    command = dry["submissions"][0]
    assert command.startswith("ngc batch run --name ")
    assert command.endswith("--secret wbsweep:DATA:DATA")
    assert "PLAIN" not in command
    assert "/private/place" not in "".join(dry["submissions"])
