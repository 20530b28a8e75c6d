import json

import yaml


def test_init_writes_files_that_pass_check_and_links_only_data(project):
    ignored = ["data/a", "exp/my_datasets/b", "outputs/data/c", ".venv/data/d", "src/data/__pycache__/e"]
    ignore = "/data\nmy_datasets\noutputs\n.venv\n__pycache__\n"
    project.commit(
        {".gitignore": ignore, "src/train.py": "", "src/data/load.py": "", **dict.fromkeys(ignored, "")}
    )
    project.run("init")
    defaults = yaml.safe_load((project.root / "configurations/train.yaml").read_text())
    assert defaults == {"target": "local", "link": ["data/", "exp/my_datasets/"]}
    checked = project.json("check", "-s", "sweep.yaml", "-d", "train.yaml")
    assert (checked["trials"], checked["warnings"]) == (4, [])
    assert checked["commands"][0][-3:] == ["src/train.py", "--batch_size=32", "--lr=0.001"]


def test_init_overwrites_nothing(project):
    project.write({"sweep.yaml": "mine", "configurations/train.yaml": "mine too"})
    assert project.run("init").stdout.count("Kept") == 2
    assert "num_machines" in json.loads(project.run("init", "--schema").stdout)["properties"]
    assert {path.read_text() for path in project.root.rglob("*.yaml")} == {"mine", "mine too"}
