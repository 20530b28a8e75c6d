import argparse

from wbsweep.cli.common import add_json, add_launch_name, open_launch
from wbsweep.display.console import console_for, emit_json
from wbsweep.display.countdown import is_interactive
from wbsweep.display.upkeep import show_cleaning
from wbsweep.errors import Refusal
from wbsweep.launch.clean import clean, plan_cleaning


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_launch_name(parser, nargs=None)
    which = parser.add_mutually_exclusive_group()
    for flag, help in (("incomplete", "the outputs of unfinished trials too"), ("all", "every output too")):
        which.add_argument(
            f"--{flag}", dest="outputs", action="store_const", const=flag, default="none", help=help
        )
    parser.add_argument("-y", "--yes", action="store_true", help="delete without asking")
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    launch, screen = open_launch(args), console_for(args.json)
    cleaning = plan_cleaning(launch, args.outputs)
    show_cleaning(screen, cleaning)
    if cleaning.sizes:
        if not (args.yes or is_interactive()):
            raise Refusal("Nothing was deleted, as there is no terminal to ask on.", "Pass --yes.")
        if not args.yes and screen.input("Delete? [y/N] ", markup=False).strip().lower() not in ("y", "yes"):
            raise Refusal("Nothing was deleted.")
        clean(launch, args.outputs, cleaning)
        screen.say("Deleted. The record and the results are kept.")
    if args.json:
        emit_json({"launch": launch.id, "deleted": cleaning.sizes, "spared": cleaning.spared})
    return 0
