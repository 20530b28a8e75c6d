import argparse

from wbsweep.cli.common import add_launch_name, add_wandb_key, open_launch
from wbsweep.cli.running import add_waiting, waits
from wbsweep.display.console import console_for, emit_json
from wbsweep.launch.stop import stop


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_launch_name(parser)
    parser.add_argument("--drain", action="store_true", help="let running trials finish")
    parser.add_argument("--job", nargs="+", action="extend", default=[], metavar="J", help="only these jobs")
    parser.add_argument("-y", "--yes", action="store_true", help=argparse.SUPPRESS)
    add_wandb_key(parser)
    add_waiting(parser)


def run(args: argparse.Namespace) -> int:
    launch = open_launch(args)
    for step in stop(launch, args.job, args.drain, waits(launch, args)):
        console_for(args.json).say(step)
    if args.json:
        emit_json({"launch": launch.id})
    return 0
