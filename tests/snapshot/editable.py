"""Real editable installs, made by the build backends themselves and with no network."""

import subprocess
import sys
import venv
import zipfile

SETUPTOOLS, HATCH = "setuptools.build_meta", "hatchling.build"


def new_python(folder):
    """A virtual environment's Python, and its site-packages."""
    venv.create(folder, symlinks=True)
    return folder / "bin/python", next(folder.glob("lib/*/site-packages"))


def pyproject(extra=""):
    return {"pyproject.toml": f'[project]\nname = "my_pkg"\nversion = "1.2"\n{extra}'}


def install_editable(root, site, backend, settings=None):
    build = f"import {backend} as backend; backend.build_editable({str(site)!r}, {settings!r})"
    subprocess.run([sys.executable, "-c", build], cwd=root, check=True, capture_output=True)
    with zipfile.ZipFile(next(site.glob("*.whl"))) as wheel:
        wheel.extractall(site)
