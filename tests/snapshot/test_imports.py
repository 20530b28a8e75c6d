"""Trials import their own copy of the code, however the project is installed from the checkout."""

import contextlib
import json
import os
import shutil
import subprocess
import sys

import editables
import pytest

from tests.snapshot.editable import HATCH, SETUPTOOLS, install_editable, new_python, pyproject
from tests.snapshot.repositories import delivered, pinned
from wbsweep.agent.interpreter import inspect
from wbsweep.agent.spec import GiveUp

REPORT = """
import importlib.metadata, json, sys
import dependency, my_pkg.model
try:
    import my_pkg.later
except ImportError:
    pass
print(json.dumps({
    "model": [my_pkg.model.VERSION, my_pkg.model.__file__],
    "later": "my_pkg.later" in sys.modules,
    "version": importlib.metadata.version("my_pkg"),
    "site": getattr(sys, "customized", False),
}))
"""


def by_setuptools(root, site):
    install_editable(root, site, SETUPTOOLS)


def by_setuptools_strictly(root, site):
    install_editable(root, site, SETUPTOOLS, {"editable_mode": "strict"})
    source = {"url": root.as_uri(), "dir_info": {"editable": True}}  # as pip notes it
    (site / "my_pkg-1.2.dist-info/direct_url.json").write_text(json.dumps(source))


def by_hatch(root, site):
    install_editable(root, site, HATCH)
    shutil.copytree(editables.__path__[0], site / "editables")


def by_setup_py_develop(root, site):
    (root / "src/my_pkg.egg-info").mkdir()
    (root / "src/my_pkg.egg-info/PKG-INFO").write_text("Metadata-Version: 2.1\nName: my_pkg\nVersion: 1.2\n")
    (site / "easy-install.pth").write_text(f"{root}/src\n")


def by_symbolic_link(root, site):
    (site / "my_pkg").symlink_to(root / "src/my_pkg")
    (site / "my_pkg-1.2.dist-info").mkdir()
    (site / "my_pkg-1.2.dist-info/METADATA").write_text("Name: my_pkg\nVersion: 1.2\n")


ONLY_MY_PKG = '[tool.setuptools]\npackages = ["my_pkg"]\n'
INSTALLS = {
    "setuptools, src": (by_setuptools, "src/my_pkg", ""),
    "setuptools, flat": (by_setuptools, "my_pkg", ONLY_MY_PKG),
    "setuptools, renamed": (by_setuptools, "lib", ONLY_MY_PKG + 'package-dir = {my_pkg = "lib"}'),
    "setuptools, namespace": (by_setuptools, "my_pkg", ONLY_MY_PKG),
    "setuptools, strict": (by_setuptools_strictly, "src/my_pkg", ""),
    "hatch": (by_hatch, "src/my_pkg", ""),
    "hatch, exact": (by_hatch, "src/my_pkg", "[tool.hatch.build]\ndev-mode-exact = true"),
    "setup.py develop": (by_setup_py_develop, "src/my_pkg", ""),
    "flit --symlink": (by_symbolic_link, "src/my_pkg", ""),
}


@pytest.mark.parametrize("kind", INSTALLS)
def test_an_editable_install_leads_to_the_trials_copy(project, kind):
    install, package, options = INSTALLS[kind]
    if "namespace" not in kind:
        project.write({f"{package}/__init__.py": ""})
    project.commit({**pyproject(options), f"{package}/model.py": "VERSION = 1", "tools/report.py": REPORT})
    work = project.root / ".wbsweep/trial/work"
    shutil.copytree(delivered(project, pinned(project)), work)
    project.write({f"{package}/model.py": "VERSION = 22", f"{package}/later.py": ""})
    python, site = new_python(project.root / ".venv")
    (site / "dependency.py").write_text("")
    (site / "sitecustomize.py").write_text("import sys; sys.customized = True")
    install(project.root, site)

    def report(env):
        command = [python, "tools/report.py"]
        return json.loads(subprocess.check_output(command, cwd=work, env={**os.environ, **env}))

    unpinned = report({})
    assert (unpinned["model"][0], unpinned["later"]) == (22, True)
    interpreter = inspect(str(python), [str(project.root)], str(project.root / ".wbsweep/scratch"))
    assert "my-pkg==1.2" in interpreter.packages
    expected = {**unpinned, "model": [1, f"{work}/{package}/model.py"], "later": False}
    assert report(interpreter.import_env(str(work))) == expected
    shutil.rmtree(project.root / package)  # as on another branch
    with contextlib.suppress(OSError):
        (project.root / "src").rmdir()
    interpreter = inspect(str(python), [str(project.root)], str(project.root / ".wbsweep/scratch"))
    assert report(interpreter.import_env(str(work))) == expected


def test_pythonpath_is_turned_only_where_it_points_into_the_checkout(project, tmp_path, monkeypatch):
    project.commit({"src/model.py": "print('committed')"})
    work = delivered(project, pinned(project))
    project.write({"src/model.py": "print('edited')", "../elsewhere/tool.py": "print('tool')"})
    (tmp_path / "alias").symlink_to(project.root)
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}/alias/src:{tmp_path}/elsewhere")
    env = inspect(sys.executable, [str(project.root)], str(tmp_path / "a:b")).import_env(str(work))
    in_a_child = "import subprocess, sys; subprocess.run([sys.executable, '-c', 'import model, tool'])"
    output = subprocess.check_output([sys.executable, "-c", in_a_child], env={**os.environ, **env}, text=True)
    assert output.split() == ["committed", "tool"]


def test_a_plain_python_is_described_and_left_alone(project, tmp_path):
    python, site = new_python(project.root / ".venv")
    (site / "Some_Tool-2.0+cu1.dist-info").mkdir()
    (site / "apex-0.1-py3.8.egg-info").write_text("")
    interpreter = inspect(str(python), [str(project.root)], str(tmp_path / "scratch"))
    assert interpreter.version == sys.version.split()[0]
    assert {"apex==0.1", "some-tool==2.0+cu1"} <= set(interpreter.packages)
    assert interpreter.import_env(str(tmp_path / "work")) == {}
    assert list((tmp_path / "scratch").iterdir()) == []


@pytest.mark.parametrize("python", ["no-such-python", "false", "true"])
def test_a_python_that_cannot_run_is_named(tmp_path, python):
    with pytest.raises(GiveUp, match=f"Cannot run the Python {python}"):
        inspect(python, [], str(tmp_path))
