"""A flag for every setting, made from the dataclasses that define the defaults file."""

import argparse
from collections.abc import Collection, Iterator
from typing import Any, Literal, get_args, get_origin

from wbsweep.config.defaults_file import FLAGS
from wbsweep.config.faults import Faults
from wbsweep.config.fields import Duration, bare_type, help_text, leaves
from wbsweep.config.nodes import Node
from wbsweep.config.other_names import ONLY_ON_NGC, OTHER_NAMES
from wbsweep.config.settings import Settings
from wbsweep.config.typed import read_as

_PREFIX = "setting:"
# A top-level setting that starts a new group in --help, and the group's title.
_TITLES = {
    "target": "Where",
    "program": "What",
    "controller": "Search",
    "retries": "Failures",
    "wandb_key": "W&B",
    "history_dir": "Records",
}
_METAVARS = {int: "N", float: "X", bool: "BOOL", Duration: "TIME"}
# The old script's flags also went without their section.
_BARE = ("ngc.workspace", "ngc.job_name", "ngc.upload_timeout")


def add_settings_flags(parser: argparse.ArgumentParser, only: Collection[str] | None = None) -> None:
    """`only` names settings (`retries`, `git.commit`) or whole sections (`slurm`)."""
    groups: dict[str, Any] = {}
    for title, name, hint, default in titled_settings():
        if not _is_among(name, only):
            continue
        if title not in groups:
            groups[title] = parser.add_argument_group(title)
        shown, *hidden = spellings(name)
        groups[title].add_argument(
            shown, help=help_text(hint, default).replace("%", "%%"), **_options(name, hint)
        )
        if hidden:
            parser.add_argument(*hidden, help=argparse.SUPPRESS, **_options(name, hint))
    for old, new in OTHER_NAMES.items():
        if _is_among(new, only):
            bare = [] if old in ONLY_ON_NGC else [old.rpartition(".")[2]]
            parser.add_argument(
                *_flags(old, *bare), dest=_PREFIX + old, default=argparse.SUPPRESS, help=argparse.SUPPRESS
            )


def settings_flags(args: argparse.Namespace) -> dict[str, Any]:
    """What the user gave, nested as in the defaults file."""
    hints = {".".join(path): hint for path, hint, _ in leaves(Settings)}
    faults = Faults()
    flags: dict[str, Any] = {}
    for name, given in _given(args):
        *sections, key = name.split(".")
        section = flags
        for part in sections:
            section = section.setdefault(part, {})
        section[key] = _typed(name, given, hints[name], faults) if name in hints else given
    faults.refuse_if_any()
    return flags


def titled_settings() -> Iterator[tuple[str, str, Any, Any]]:
    """Each setting's heading, dotted name, type and default."""
    title = ""
    for path, hint, default in leaves(Settings):
        title = path[0] if path[1:] else _TITLES.get(path[0], title)
        yield title, ".".join(path), hint, default


def _is_among(name: str, only: Collection[str] | None) -> bool:
    return only is None or name in only or name.partition(".")[0] in only


def _given(args: argparse.Namespace) -> Iterator[tuple[str, Any]]:
    return (
        (dest.removeprefix(_PREFIX), value) for dest, value in vars(args).items() if dest.startswith(_PREFIX)
    )


def _typed(name: str, given: Any, hint: Any, faults: Faults) -> Any:
    flag = spellings(name)[0]
    if get_origin(bare_type(hint)) is dict:
        if not all("=" in pair for pair in given):
            faults.add(FLAGS, f"`{flag}` takes NAME=VALUE.", "Put = between each name and its value.")
        return dict(pair.partition("=")[::2] for pair in given)
    return read_as(Node.of(given, FLAGS), hint, flag, faults)


def spellings(name: str) -> list[str]:
    """The first is the one that --help shows."""
    bare = name.rpartition(".")[2]
    if name.startswith("git."):
        return _flags(bare, name)
    return _flags(name, bare) if name in _BARE else _flags(name)


def _flags(*names: str) -> list[str]:
    return list(dict.fromkeys(f"--{form}" for name in names for form in (name.replace("_", "-"), name)))


def _options(name: str, hint: Any) -> dict[str, Any]:
    kind = bare_type(hint)
    metavar = _METAVARS.get(kind) or name.replace(".", "_").rpartition("_")[2].upper()
    options: dict[str, Any] = {"dest": _PREFIX + name, "default": argparse.SUPPRESS, "metavar": metavar}
    if kind is bool:
        options.update(nargs="?", const="true")
    elif get_origin(kind) is Literal:
        options.update(
            choices=[str(choice).lower() for choice in get_args(kind)], type=str.lower, metavar=None
        )
    elif get_origin(kind) is tuple:
        options.update(nargs="*", action="extend", metavar="ITEM")
    elif get_origin(kind) is dict:
        options.update(nargs="+", action="extend", metavar="NAME=VALUE")
    return options
