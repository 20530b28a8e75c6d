"""The arguments of `launch` and `check` that say what to run."""

import argparse

from wbsweep.cli.common import add_defaults_file, add_profile, defaults_file
from wbsweep.cli.flags import settings_flags
from wbsweep.config.defaults_file import find_file
from wbsweep.errors import Refusal
from wbsweep.launch.check import Inputs, read_inputs, with_separate_seeds


def add_sweep_files(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        *("-s", "--sweep", "--sweep-yaml", "--sweep_yaml"),
        required=True,
        nargs="+",
        action="extend",
        metavar="FILE",
        help="what to search; several files make a campaign",
    )
    add_defaults_file(parser)
    add_profile(parser)
    parser.add_argument(
        "--separate-seeds",
        "--separate_seeds",
        action="store_true",
        help="give each sweep of a campaign its own range of seeds",
    )


def read_campaign(args: argparse.Namespace) -> list[Inputs]:
    """The faults of all the files are reported together."""
    defaults, flags = defaults_file(args), settings_flags(args)
    campaign, faults = [], []
    for name in args.sweep:
        try:
            campaign.append(read_inputs(find_file(name), defaults, args.profile, flags))
        except Refusal as refusal:
            faults.append(str(refusal))
    if faults:
        raise Refusal("\n".join(dict.fromkeys(faults)))
    return with_separate_seeds(campaign) if args.separate_seeds else campaign
