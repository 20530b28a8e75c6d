import argparse

from wbsweep.cli.common import add_json, add_launch_name, add_wandb_key, open_launch
from wbsweep.display.console import console_for, emit_json, out
from wbsweep.display.progress import show_live
from wbsweep.display.status import render_status, status_data
from wbsweep.errors import WbsweepError
from wbsweep.launch.survey import Survey, survey
from wbsweep.launch.wandb_runs import ServerView, server_view


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_launch_name(parser)
    parser.add_argument("--watch", action="store_true", help="keep showing it until the launch ends")
    add_wandb_key(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    launch = open_launch(args)
    found = show_live(console_for(args.json), launch, render_status) if args.watch else survey(launch)
    server = _ask_server(found)
    if args.json:
        emit_json(status_data(found, server))
    else:
        out.print(render_status(found, server))
    return 0


def _ask_server(found: Survey) -> ServerView | str | None:
    try:
        return server_view(found.launch, found.trials) if found.launch.record.wandb_sweep else None
    except WbsweepError as error:  # the journals say enough without it
        return error.cause
