"""The flags that say what `results` and `report` rank by."""

import argparse

from wbsweep.config.sweep import Metric


def add_ranking_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reduce", choices=["last", "best"], help="which logged value counts; by default as it was launched"
    )
    goals = parser.add_mutually_exclusive_group()
    for goal in ("minimize", "maximize"):
        goals.add_argument(f"--{goal}", metavar="METRIC", help="rank by this in place of the sweep's metric")


def chosen_metric(args: argparse.Namespace) -> Metric | None:
    if args.maximize:
        return Metric(args.maximize, "maximize")
    return Metric(args.minimize, "minimize") if args.minimize else None
