"""The wheel holds all that the command needs, away from this checkout."""

import os
import site
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_wheel_starts_a_sweep_in_an_unrelated_repository(project, tmp_path, monkeypatch):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    home = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", home], check=True)
    subprocess.run(
        [home / "bin/pip", "install", "--no-index", "--no-deps", *tmp_path.glob("*.whl")], check=True
    )
    # The dependencies come from here. A .pth file does not bring in the editable install beside them.
    [packages] = home.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    shipped = {path.relative_to(packages) for path in (packages / "wbsweep").rglob("*")}
    tracked = subprocess.check_output(["git", "ls-files", "wbsweep"], cwd=ROOT, text=True).split()
    assert set(map(Path, tracked)) <= shipped

    monkeypatch.setattr(project, "programs", home / "bin")
    monkeypatch.setenv("PATH", os.pathsep.join([str(home / "bin"), os.environ["PATH"]]))
    project.commit({"train.py": "import os; open(os.environ['WBSWEEP_METRICS'], 'w').write('{\"loss\": 1}')"})
    project.run("init")
    project.run("-s", "sweep.yaml", "-d", "train.yaml")
    assert project.status()["outcome"] == "done"
    project.run("report")
