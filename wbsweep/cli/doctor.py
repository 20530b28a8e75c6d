import argparse

from wbsweep.cli.common import add_defaults_file, add_json, add_profile, defaults_file
from wbsweep.cli.flags import add_settings_flags, settings_flags
from wbsweep.config.defaults_file import find_file, load_settings
from wbsweep.config.sweep_file import read_sweep
from wbsweep.display.console import console_for, emit_json
from wbsweep.display.upkeep import show_finding
from wbsweep.launch.doctor import examine


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-s", "--sweep", metavar="FILE", help="a sweep file, for its image and profile")
    add_defaults_file(parser)
    add_profile(parser)
    add_json(parser)
    add_settings_flags(parser)


def run(args: argparse.Namespace) -> int:
    sweep_file, defaults = find_file(args.sweep) if args.sweep else None, defaults_file(args)
    sweep = read_sweep(sweep_file) if sweep_file else None
    settings = load_settings(defaults, args.profile, settings_flags(args), sweep)
    findings = []
    for finding in examine(settings, [file for file in (sweep_file, defaults) if file]):
        show_finding(console_for(args.json), finding)
        findings.append(finding)
    if args.json:
        emit_json({"findings": findings})
    return int(not all(finding.ok for finding in findings))
