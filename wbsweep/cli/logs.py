import argparse

from wbsweep.cli.common import add_launch_name, add_wandb_key, open_launch, whole_number
from wbsweep.display.logs import show_logs
from wbsweep.launch.logs import Selection, read_logs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_launch_name(parser)
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--trial", metavar="T", help="every attempt of this trial")
    which.add_argument("--job", metavar="J", help="this job's own output: setup, services and the agent")
    which.add_argument("--failed", action="store_true", help="the failed trials")
    parser.add_argument("-f", "--follow", action="store_true", help="go on until the launch ends")
    parser.add_argument(
        "-n",
        "--lines",
        type=whole_number,
        metavar="N",
        help="the last N of each log; 20 when there are several",
    )
    add_wandb_key(parser)


def run(args: argparse.Namespace) -> int:
    selection = Selection(args.trial, args.job, args.failed, args.lines)
    show_logs(read_logs(open_launch(args), selection, args.follow), with_prefix=not selection.single)
    return 0
