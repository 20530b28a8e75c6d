import argparse

from wbsweep.cli.common import add_json, whole_number
from wbsweep.cli.flags import add_settings_flags
from wbsweep.cli.sweep_files import add_sweep_files, read_campaign
from wbsweep.display.console import emit_json, out
from wbsweep.display.preview import show_check
from wbsweep.launch.check import check


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_sweep_files(parser)
    parser.add_argument("--show", type=whole_number, default=5, metavar="N", help="how many commands to show")
    add_json(parser)
    add_settings_flags(parser)


def run(args: argparse.Namespace) -> int:
    campaign = [check(inputs, args.show) for inputs in read_campaign(args)]
    if args.json:
        each = [
            {"name": one.sweep.name, "method": one.sweep.method, "trials": one.trials}
            | {"commands": one.commands, "warnings": one.warnings}
            for one in campaign
        ]
        emit_json({**each[0], "sweeps": each} if each[1:] else each[0])
        return 0
    for index, checked in enumerate(campaign):
        if index:
            out.rule(style="dim")
        show_check(out, checked)
    return 0
