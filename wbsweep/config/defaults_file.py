"""Settings from their layers: defaults files, a profile, the sweep file's own keys, and flags."""

import re
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import msgspec

from wbsweep.config.faults import Faults, choose_from, harmless, nearest
from wbsweep.config.nodes import Node
from wbsweep.config.other_names import with_own_names
from wbsweep.config.secrecy import check_no_secrets, without_secrets
from wbsweep.config.settings import Settings
from wbsweep.config.sweep import Sweep
from wbsweep.config.typed import read_as
from wbsweep.config.yaml_reader import parse_yaml, read_text
from wbsweep.errors import Refusal

FLAGS = "On the command line"
MAX_FILES = 20


def find_file(name: str) -> Path:
    path = Path(name).expanduser()
    candidates = [path, Path("configurations", name)] if path.name == name else [path]
    for candidate in candidates:
        if candidate.exists():
            return candidate
    others = [str(file) for candidate in candidates for file in candidate.parent.glob("*.y*ml")]
    mend = "".join(
        nearest(str(candidate), [o for o in others if Path(o).parent == candidate.parent])
        for candidate in candidates
    )
    where = " here or in configurations/" if candidates[1:] else ""
    raise Refusal(
        f"There is no file {name}{where}.", mend or "Check the path; `wbsweep init` writes starter files."
    )


def load_settings(
    path: Path | None, profile: str | None, flags: dict[str, Any], sweep: Sweep | None = None
) -> Settings:
    faults = Faults()
    layers: list[Node] = []
    profiles: dict[str, list[Node]] = {}
    for file in _files(path, (), [], faults) if path else []:
        entries = dict(file.value)
        for name, node in entries.pop("profiles", Node(None, "")).entries("`profiles`", faults).items():
            profiles.setdefault(name, []).append(replace(node, value=node.entries(f"`{name}`", faults)))
        layers.append(replace(file, value=entries))
    for name in profiles:  # a slip in a shared file should not wait for the day that its profile is used
        for layer in _profile(name, "", profiles, (), faults):
            _check(layer, faults)
    own = {**sweep.settings, "image": sweep.image} if sweep else {}
    named = own.pop("profile", None)
    if profile or named:
        layers += _profile(
            profile or named, sweep.path if sweep and not profile else FLAGS, profiles, (), faults
        )
    if sweep:
        layers.append(Node.of({key: value for key, value in own.items() if value}, sweep.path))
    return _settings([*layers, Node.of(flags, FLAGS)], faults)


def settings_to_data(settings: Settings) -> dict[str, Any]:
    """Plain and complete, for the record."""
    return without_secrets(msgspec.json.decode(msgspec.json.encode(settings, enc_hook=float)))


def settings_from_data(data: dict[str, Any], flags: dict[str, Any] | None = None) -> Settings:
    return _settings([Node.of(data, "In the recorded settings"), Node.of(flags or {}, FLAGS)], Faults())


def _files(path: Path, heirs: tuple[Path, ...], read: list[Path], faults: Faults) -> list[Node]:
    """The files that this one extends, then itself."""
    root = parse_yaml(read_text(path), str(path), faults)
    entries = root.entries("a defaults file", faults)
    if "parameters" in entries and "method" in entries:
        raise Refusal(f"{path} is a sweep file, not a defaults file.", "Give it with -s.")
    read.append(path)
    heirs, layers = (*heirs, path.resolve()), []
    for name, place in _extended(entries, faults):
        base = path.parent / Path(name).expanduser()
        if base.resolve() in heirs:
            faults.add(place, f"`extends` leads in a circle, back to {base}.", "Remove one of them.")
        elif not base.is_file():
            faults.add(place, f"there is no file {base}.", "`extends` takes a path from this file's folder.")
        elif len(read) >= MAX_FILES:
            faults.add(place, f"`extends` goes past the limit of {MAX_FILES} files.", "Merge some.")
        else:
            layers += _files(base, heirs, read, faults)
    return [*layers, replace(root, value=entries)]


def _profile(
    name: str, place: str, profiles: dict[str, list[Node]], heirs: tuple[str, ...], faults: Faults
) -> list[Node]:
    """The profiles that this one extends, then itself, as each file gives it."""
    if name not in profiles:
        mend = choose_from(name, profiles) if profiles else "Name a defaults file that has it, with -d."
        faults.add(place, f"there is no profile `{harmless(name)}`.", mend)
        return []
    if name in heirs or len(heirs) >= MAX_FILES:
        raise Refusal(
            f"{place}: `extends` leads in a circle, or too far, to the profile `{name}`.", "Remove it."
        )
    bases, own = [], []
    for node in profiles[name]:
        entries = dict(node.value)
        bases += _extended(entries, faults)
        own.append(replace(node, value=entries))
    return [layer for base in bases for layer in _profile(*base, profiles, (*heirs, name), faults)] + own


def _extended(entries: dict[str, Node], faults: Faults) -> list[tuple[str, str]]:
    """Takes `extends` out of the entries, and gives each name in it with its place."""
    node = entries.pop("extends", Node(None, ""))
    return [(name, node.place) for name in read_as(node, tuple[str, ...], "extends", faults) if name]


def _check(layer: Node, faults: Faults) -> None:
    read_as(with_own_names(layer, True, faults), Settings, "", faults, partial=True)


def _settings(layers: list[Node], faults: Faults) -> Settings:
    for layer in layers:
        _check(layer, faults)
    targets = [layer.value["target"].text.lower() for layer in layers if "target" in layer.value]
    renamed = (with_own_names(layer, targets[-1:] == ["ngc"], faults) for layer in layers)
    merged = reduce(lambda lower, upper: upper.over(lower), renamed)
    check_no_secrets(merged, faults)
    _check_variables(merged.value, faults)
    settings: Settings = read_as(merged, Settings, "", faults)
    faults.refuse_if_any()
    key = settings.wandb_key.strip()
    return replace(
        settings,
        target=settings.target or ("docker" if settings.image else "local"),
        wandb_key=key.lower() if key.lower() in ("none", "default") else key,
        git=replace(settings.git, commit="HEAD") if settings.git.commit == "last" else settings.git,
    )


def _check_variables(entries: dict[str, Node], faults: Faults) -> None:
    env, secrets = (entries.get(key, Node(None, "")) for key in ("env", "secrets"))
    variables = {name: node for name, node in env.entries("`env`", faults).items() if node.value is not None}
    listed = read_as(secrets, tuple[str, ...], "secrets", faults)
    names = [("env", n, node.place) for n, node in variables.items()] + [
        ("secrets", n, secrets.place) for n in listed if n
    ]
    for key, name, place in names:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            mend = "A name has only letters, digits and _, and no value."
            faults.add(place, f"`{harmless(name)}` under `{key}` is not a variable's name.", mend)
        elif key == "env" and name in listed:
            faults.add(
                place,
                f"`{name}` is under both `env` and `secrets`.",
                "Remove it from `env`, which is recorded.",
            )
