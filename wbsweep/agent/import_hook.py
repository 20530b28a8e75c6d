"""Runs in the trials' Python, not the agent's, and so stands alone and imports little.

As `sitecustomize`, it runs after the .pth files of editable installs, and turns each import that they would
lead into the checkout to the same place in the trial's copy. As a script, it describes that Python.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator

VARIABLE = "WBSWEEP_IMPORTS"  # the trial's copy, then the checkouts, a line each


def _is_under(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder + "/")


class Redirect:
    """An import finder that goes before all others and corrects their answers."""

    def __init__(self, work: str, checkouts: "list[str]") -> None:
        self.work = work
        self.checkouts = checkouts
        self.displaced: list[str] = []  # taken off sys.path
        # These often lie in the checkout without being its code.
        prefixes = map(os.path.realpath, (sys.prefix, sys.base_prefix))
        self.kept = [one for one in prefixes if not any(_is_under(checkout, one) for checkout in checkouts)]
        self.kept += [work, os.path.realpath(work), os.path.dirname(os.path.realpath(__file__))]

    def moved(self, path: str) -> str:
        """The same place in the trial's copy, for a path in a checkout."""
        if any(_is_under(os.path.abspath(path), folder) for folder in self.kept):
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
        sys.path[:] = [self.moved(entry) for entry in sys.path]
        # Finders check that a file is there, so they would fail once the checkout is on another branch.
        for table in _finders_tables():
            for name, place in table.items():
                table[name] = self._moved_places(place)
        sys.meta_path.insert(0, self)

    def _moved_places(self, place: "Any") -> "Any":
        if isinstance(place, list):
            return [self._moved_places(one) for one in place]
        return self.moved(place) if isinstance(place, str) and place.startswith("/") else place

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                return self._corrected(spec)
        return None

    def _corrected(self, spec: ModuleSpec) -> ModuleSpec:
        if not (spec.has_location and spec.origin) or (origin := self.moved(spec.origin)) == spec.origin:
            return spec
        from importlib.util import spec_from_file_location

        corrected = spec_from_file_location(spec.name, origin) if os.path.exists(origin) else None
        if corrected is None:
            cause = f"No module named {spec.name!r} in the launch's commit; it is only in the checkout"
            raise ModuleNotFoundError(cause, name=spec.name)
        return corrected

    def find_distributions(self, context: "Any" = None) -> "Iterator[Any]":
        """`setup.py develop` keeps a package's version and entry points in the checkout, outside git."""
        from importlib.metadata import DistributionFinder, MetadataPathFinder

        displaced = DistributionFinder.Context(name=getattr(context, "name", None), path=self.displaced)
        return iter(MetadataPathFinder().find_distributions(displaced))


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
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


def _describe(checkouts: "list[str]") -> None:
    """From folder names: importlib.metadata would take longer than many a trial."""
    import json

    packages: dict[str, str] = {}
    places = [entry for entry in sys.path[1:] if os.path.exists(entry)]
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
