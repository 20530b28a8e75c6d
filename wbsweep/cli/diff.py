import argparse
from functools import cache, partial
from pathlib import Path

from wbsweep.cli.common import add_defaults_file, add_json, workspace
from wbsweep.display.console import emit_json, err, out
from wbsweep.display.diff import show_diff
from wbsweep.launch.compare import compare
from wbsweep.launch.sides import find_sides


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", nargs="?", metavar="A", help="a launch or a sweep file; else the last but one")
    parser.add_argument(
        "b", nargs="?", metavar="B", help="likewise; else the latest other launch of A's sweep"
    )
    add_defaults_file(parser, "the defaults file, if it moves the history folder")
    parser.add_argument(
        "--side-by-side", "--side_by_side", action="store_true", help="show the two sweep files' text too"
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    here = cache(partial(workspace, args))
    before, after = find_sides([name for name in (args.a, args.b) if name], here)
    diff = compare(here().root if before.code else Path.cwd(), before, after)
    if args.json:
        emit_json(diff.data())
    else:
        show_diff(out, diff, (before.sweep.text, after.sweep.text) if args.side_by_side else None)
    for why in here().history.skipped.values() if not args.b else ():
        err.say(f"Skipped: {why}", "yellow")
    return 0
