import argparse

from wbsweep.cli.common import add_launch_name, open_launch, whole_number
from wbsweep.cli.flags import add_settings_flags, settings_flags
from wbsweep.cli.running import add_launching, launch_all
from wbsweep.launch.prepare import prepare
from wbsweep.launch.relaunch import relaunch_request


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_launch_name(parser)
    parser.add_argument("--top", type=whole_number, metavar="N", help="only its N best points; see --seeds")
    add_launching(parser)
    add_settings_flags(parser)


def run(args: argparse.Namespace) -> int:
    request = relaunch_request(open_launch(args), settings_flags(args), args.top, args.dry_run)
    return launch_all([prepare(request)], args)
