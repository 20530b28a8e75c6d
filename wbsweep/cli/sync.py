import argparse

from wbsweep.cli.common import add_json, add_launch_name, add_wandb_key, open_launch, whole_number
from wbsweep.display.console import console_for, emit_json
from wbsweep.launch.sync import sync
from wbsweep.wording import plural


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_launch_name(parser)
    parser.add_argument("--watch", action="store_true", help="keep uploading until the launch ends")
    parser.add_argument(
        "--every", type=whole_number, default=60, metavar="SECONDS", help="the pause of --watch; default 60"
    )
    parser.add_argument("--entity", help="in place of the one that the runs name")
    parser.add_argument("--project", help="in place of the one that the runs name")
    add_wandb_key(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    launch, screen = open_launch(args), console_for(args.json)
    uploads, failed = 0, {}
    for done in sync(launch, args.entity, args.project, max(args.every, 1) if args.watch else None):
        uploads, failed = uploads + done.uploaded, done.failed
        if done.uploaded:
            screen.say(f"Uploaded {plural(done.uploaded, 'run')} to {done.server}, in the group {launch.id}.")
        for why in set(failed.values()):
            trials = [trial for trial in failed if failed[trial] == why]
            screen.say(f"Not uploaded: {plural(len(trials), 'trial')}, such as {trials[0]}: {why}", "red")
    if failed:
        screen.say(f"`wbsweep sync {launch.id}` tries those again.")
    elif not uploads:
        screen.say(f"{launch.id} has no offline run that is not uploaded.")
    if args.json:
        emit_json({"launch": launch.id, "uploaded": uploads, "failed": failed})
    return int(bool(failed))
