"""Runs in the trials' Python, not the agent's, and so stands alone and imports little.

As `sitecustomize`, it runs after the .pth files of editable installs, and turns each import that they would
lead into the checkout to the same place in the trial's copy. As a script, it describes that Python.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator

VARIABLE = "WBSWEEP_IMPORTS"  # the trial's copy, then the checkouts, a line each


def _is_under(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder + "/")


class Redirect:
    """An import finder that goes before all others and corrects their answers.

    None of this may rely on what is in the checkout: by now that can be another branch, without the package.
    """

    def __init__(self, work: str, checkouts: "list[str]") -> None:
        self.work = work
        self.checkouts = checkouts
        self.displaced: list[str] = []  # taken off sys.path
        # These often lie in the checkout without being its code.
        prefixes = map(os.path.realpath, (sys.prefix, sys.base_prefix))
        self.kept = [one for one in prefixes if not any(_is_under(checkout, one) for checkout in checkouts)]
        self.kept += [os.path.realpath(work), os.path.dirname(os.path.realpath(__file__))]

    def moved(self, path: str) -> str:
        """The same place in the trial's copy, for a path that leads into a checkout."""
        if _is_under(os.path.abspath(path), self.work):  # also where `link` leads back to the checkout
            return path
        real = os.path.realpath(path)
        for checkout in self.checkouts:
            inner = real[len(checkout) :]
            if _is_under(real, checkout) and not any(_is_under(real, folder) for folder in self.kept):
                # setuptools' strict mode keeps a tree of symbolic links in build/__editable__.NAME.
                stays = any(name in inner + "/" for name in ("/site-packages/", "/__editable__."))
                return path if stays else self.work + inner
        return path

    def install(self) -> None:
        self.displaced = [entry for entry in sys.path if self.moved(entry) != entry]
        gone = [entry for entry in _pth_entries() if entry not in sys.path and self.moved(entry) != entry]
        sys.path[:] = [self.moved(entry) for entry in sys.path + gone]
        for table in _finders_tables():
            for name, place in table.items():
                table[name] = self._moved_places(place)
        sys.meta_path.insert(0, self)

    def _moved_places(self, place: "Any") -> "Any":
        if isinstance(place, list):
            return [self._moved_places(one) for one in place]
        return self.moved(place) if isinstance(place, str) and place.startswith("/") else place

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        others = [one for one in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(one, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.origin:
            if not spec.has_location or self.moved(spec.origin) == spec.origin:
                return spec
            if corrected := self._in_the_copy(name, spec.origin):
                return corrected
            raise ModuleNotFoundError(
                f"No module named {name!r} in the commit, only in the checkout", name=name
            )
        # An install made of symbolic links, which now dangle.
        stems = (f"{folder}/{name.rpartition('.')[2]}" for folder in path or sys.path if folder)
        files = (stem + ending for stem in stems for ending in ("/__init__.py", ".py"))
        linked = (file for file in files if os.path.islink(file) or os.path.islink(os.path.dirname(file)))
        return next(filter(None, (self._in_the_copy(name, file) for file in linked)), spec)

    def _in_the_copy(self, name: str, file: str) -> "ModuleSpec | None":
        moved = self.moved(file)
        return spec_from_file_location(name, moved) if moved != file and os.path.exists(moved) else None

    def find_distributions(self, context: "Any" = None) -> "Iterator[Any]":
        """`setup.py develop` keeps a package's version and entry points in the checkout, outside git."""
        from importlib.metadata import DistributionFinder, MetadataPathFinder

        displaced = DistributionFinder.Context(name=getattr(context, "name", None), path=self.displaced)
        return iter(MetadataPathFinder().find_distributions(displaced))


def _pth_entries() -> "Iterator[str]":
    """The folders that .pth files name. Python itself passes over those that are not there."""
    for folder in sys.path:
        if folder.endswith("-packages") and os.path.isdir(folder):
            for name in sorted(name for name in os.listdir(folder) if name.endswith(".pth")):
                for line in _read(f"{folder}/{name}").splitlines():
                    if line.strip() and not line.startswith(("#", "import ", "import\t")):
                        yield os.path.normpath(os.path.join(folder, line.rstrip()))


def _finders_tables() -> "Iterator[dict[Any, Any]]":
    """Where the finders of setuptools, editables and scikit-build-core map module names to paths."""
    for finder in sys.meta_path:
        for owner in (finder, sys.modules.get(getattr(finder, "__module__", ""))):
            for name in ("MAPPING", "NAMESPACES", "_redirections", "known_source_files"):
                if isinstance(table := getattr(owner, name, None), dict):
                    yield table


def _run_the_shadowed_sitecustomize() -> None:
    others = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    if (spec := PathFinder.find_spec("sitecustomize", others)) and spec.loader:
        sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


def _describe(checkouts: "list[str]") -> None:
    """From folder names: importlib.metadata would take longer than many a trial."""
    import json

    packages: dict[str, str] = {}
    places = [*sys.path[1:], *_pth_entries()]
    for folder in [place for place in places if os.path.isdir(place) and os.access(place, os.R_OK)]:
        for entry in os.scandir(folder):
            stem, kind = os.path.splitext(entry.name)
            if entry.is_symlink():  # flit installs so
                places.append(entry.path)
            if kind in (".dist-info", ".egg-info"):
                name, version = [*stem.split("-"), ""][:2]
                version = (
                    version or _read(f"{entry.path}/PKG-INFO").partition("\nVersion: ")[2].split("\n")[0]
                )
                packages.setdefault(name.lower().replace("_", "-").replace(".", "-"), version)
                if '"editable"' in (source := _read(f"{entry.path}/direct_url.json")):
                    from urllib.parse import unquote, urlsplit

                    places.append(unquote(urlsplit(json.loads(source)["url"]).path))
    redirect = Redirect(os.devnull, checkouts)
    places += [place for table in _finders_tables() for place in table.values() if isinstance(place, str)]
    found = {
        "version": sys.version.split()[0],
        "packages": sorted(f"{name}=={version}" for name, version in packages.items()),
        "imports_checkout": any(redirect.moved(place) != place for place in places),
    }
    print(json.dumps(found))


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


if __name__ == "__main__":
    _describe(sys.argv[1:])
elif __name__ == "sitecustomize":
    if VARIABLE in os.environ:
        _work, *_checkouts = os.environ[VARIABLE].split("\n")
        Redirect(_work, _checkouts).install()
    _run_the_shadowed_sitecustomize()
