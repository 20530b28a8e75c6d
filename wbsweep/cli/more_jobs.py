"""The settings that `add` and `resume` may change: where jobs run, but not what a trial does."""

import argparse
from typing import Any

from wbsweep.cli.common import add_launch_name, add_profile, add_wandb_key, defaults_file
from wbsweep.cli.flags import add_settings_flags, settings_flags
from wbsweep.cli.running import add_waiting
from wbsweep.config.defaults_file import load_settings, settings_to_data
from wbsweep.launch.handle import Launch

_CHANGEABLE = (
    *(
        "target",
        "image",
        "python",
        "num_machines",
        "num_gpus",
        "gpus_per_trial",
        "parallel",
        "max_load",
        "max_memory",
    ),
    *("trials_per_job", "max_failures", "trial_timeout", "grace", "preload"),
    *("docker", "slurm", "ngc", "kubernetes", "custom"),
)


def add_more_jobs(parser: argparse.ArgumentParser) -> None:
    add_launch_name(parser)
    add_profile(parser)
    parser.add_argument("-y", "--yes", action="store_true", help=argparse.SUPPRESS)
    add_wandb_key(parser)
    add_waiting(parser)
    add_settings_flags(parser, only=_CHANGEABLE)


def overrides(launch: Launch, args: argparse.Namespace) -> dict[str, Any]:
    flags = settings_flags(args)
    if not args.profile:
        return flags
    chosen = settings_to_data(load_settings(defaults_file(args), args.profile, flags, launch.sweep))
    return {
        name: chosen[name] for name in _CHANGEABLE if chosen[name] != launch.record.settings.get(name)
    } | {name: chosen[name] for name in flags}
