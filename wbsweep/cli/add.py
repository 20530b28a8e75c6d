import argparse

from wbsweep.cli.common import open_launch
from wbsweep.cli.more_jobs import add_more_jobs, overrides
from wbsweep.cli.running import go_on
from wbsweep.launch.resume import add


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_more_jobs(parser)


def run(args: argparse.Namespace) -> int:
    launch = open_launch(args)
    return go_on(launch, add(launch, {"num_machines": 1, **overrides(launch, args)}), args)
