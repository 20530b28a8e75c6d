import argparse

from wbsweep.cli.common import open_launch
from wbsweep.cli.more_jobs import add_more_jobs, overrides
from wbsweep.cli.running import go_on
from wbsweep.launch.resume import Scope, resume


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--failed", action="store_true", help="run failed trials again too")
    parser.add_argument(
        "--restart-running",
        "--restart_running",
        action="store_true",
        help="start running and interrupted trials afresh",
    )
    parser.add_argument(
        "--all", action="store_true", help="start every trial afresh; old outputs are moved aside"
    )
    parser.add_argument(
        "--gone",
        nargs="+",
        default=[],
        metavar="JOB",
        help="jobs that you know have ended, where the target cannot tell",
    )
    add_more_jobs(parser)


def run(args: argparse.Namespace) -> int:
    launch = open_launch(args)
    scope = Scope(args.failed, args.restart_running, args.all)
    return go_on(launch, resume(launch, scope, overrides(launch, args), args.gone), args)
