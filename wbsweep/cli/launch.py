import argparse

from wbsweep.cli.common import complete_launch
from wbsweep.cli.flags import add_settings_flags
from wbsweep.cli.running import add_launching, launch_all
from wbsweep.cli.sweep_files import add_sweep_files, read_campaign
from wbsweep.launch.prepare import prepare_campaign


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_sweep_files(parser)
    parser.add_argument(
        "--reuse", action="store_true", help="skip points that were finished with the same code"
    )
    reuse_from = parser.add_argument(
        *("--reuse-from", "--reuse_from"),
        action="append",
        default=[],
        metavar="ID",
        help="keep this launch's finished trials although the code has changed",
    )
    reuse_from.completer = complete_launch  # type: ignore[attr-defined]
    add_launching(parser)
    add_settings_flags(parser)


def run(args: argparse.Namespace) -> int:
    return launch_all(prepare_campaign(read_campaign(args), args.dry_run, args.reuse, args.reuse_from), args)
