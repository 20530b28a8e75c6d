"""Arguments that several commands share."""

import argparse
import contextlib
from pathlib import Path

from wbsweep.config.defaults_file import find_file
from wbsweep.display.console import err
from wbsweep.errors import WbsweepError
from wbsweep.launch.handle import Launch
from wbsweep.launch.locate import Workspace


def add_launch_name(parser: argparse.ArgumentParser, name: str = "launch", nargs: str | None = "?") -> None:
    default = "; by default the latest made here" if nargs in ("?", "*") else ""
    action = parser.add_argument(
        name, nargs=nargs, metavar="ID", help=f"a launch's id, or its start{default}"
    )
    action.completer = complete_launch  # type: ignore[attr-defined]
    add_defaults_file(parser, "the defaults file, if it moves the history folder")


def add_defaults_file(parser: argparse.ArgumentParser, help: str = "where and how to run") -> None:
    parser.add_argument("-d", "--defaults", "--defaults-yaml", "--defaults_yaml", metavar="FILE", help=help)


def add_profile(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", metavar="NAME", help="a profile of the defaults file")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="write one JSON value to standard output")


def add_wandb_key(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--wandb-key", "--wandb_key", default="default", metavar="KEY", help="if the launch was given one"
    )


def defaults_file(args: argparse.Namespace) -> Path | None:
    return find_file(args.defaults) if args.defaults else None


def workspace(args: argparse.Namespace) -> Workspace:
    return Workspace.here(defaults_file(args))


def open_launch(args: argparse.Namespace) -> Launch:
    here = workspace(args)
    launch = here.open(args.launch)
    launch.wandb_key = getattr(args, "wandb_key", "default")
    for why in here.history.skipped.values():
        err.say(f"Skipped: {why}", "yellow")
    return launch


def complete_launch(**_: object) -> list[str]:
    with contextlib.suppress(WbsweepError):
        return Workspace.here().history.ids()
    return []


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)
