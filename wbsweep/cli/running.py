"""What the commands that start jobs share: the preview, following to the end, and Ctrl-C."""

import argparse
from collections.abc import Iterable, Sequence

from wbsweep.cli.common import add_json
from wbsweep.display.console import Screen, console_for, emit_json
from wbsweep.display.countdown import count_down
from wbsweep.display.preview import show_preview
from wbsweep.display.progress import render_progress, show_live
from wbsweep.display.status import render_status
from wbsweep.launch.execute import execute, submissions
from wbsweep.launch.follow import follow
from wbsweep.launch.handle import Launch
from wbsweep.launch.prepare import Prepared
from wbsweep.launch.stop import stop


def add_waiting(parser: argparse.ArgumentParser) -> None:
    waiting = parser.add_mutually_exclusive_group()
    waiting.add_argument("--detach", action="store_true", help="return at once, as cluster targets do")
    waiting.add_argument("--wait", action="store_true", help="follow to the end, as local and docker do")
    add_json(parser)


def add_launching(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dry-run", "--dry_run", action="store_true", help="print what would be submitted; change nothing"
    )
    parser.add_argument("-y", "--yes", action="store_true", help="skip the countdown")
    add_waiting(parser)


def launch_all(campaign: Sequence[Prepared], args: argparse.Namespace) -> int:
    screen = console_for(args.json)
    for prepared in campaign:
        show_preview(screen, prepared)
    ids = [prepared.launch.id for prepared in campaign]
    answer = {"launch": ids[0], "launches": ids}
    if args.dry_run:
        texts = [text for prepared in campaign for text in submissions(prepared)]
        if args.json:
            emit_json({**answer, "submissions": texts})
        else:
            print("\n\n".join(texts))
        return 0
    if not args.yes:
        count_down(screen, campaign[0].launch.settings.countdown)
    # On this machine the sweeps run in turn, as they would want the same GPUs. A cluster queues them all.
    status = max(
        carry_out(each.launch, execute(each), args, _is_here(each.launch) and not args.detach)
        for each in campaign
    )
    if args.wait:
        status = max(
            [status, *(wait_for(each.launch, screen) for each in campaign if not _is_here(each.launch))]
        )
    if args.json:
        emit_json(answer)
    return status


def go_on(launch: Launch, steps: Iterable[str], args: argparse.Namespace, ours_to_stop: bool = True) -> int:
    """For a launch that exists."""
    status = carry_out(launch, steps, args, args.wait or (_is_here(launch) and not args.detach), ours_to_stop)
    if args.json:
        emit_json({"launch": launch.id})
    return status


def carry_out(
    launch: Launch, steps: Iterable[str], args: argparse.Namespace, wait: bool, ours_to_stop: bool = True
) -> int:
    screen = console_for(args.json)
    try:
        for step in steps:
            screen.say(step)
        if wait:
            return wait_for(launch, screen)
    except KeyboardInterrupt:
        if launch.record_copy.exists():
            # Days of a cluster's work should not end by a slip of the hand.
            for step in stop(launch) if ours_to_stop and _is_here(launch) else ():
                screen.say(step)
            screen.say(f"Interrupted. See `wbsweep status {launch.id}`, then `resume` or `stop`.")
        raise
    if not args.wait:
        screen.say(f"Follow it with `wbsweep status {launch.id} --watch`.")
    return 0


def wait_for(launch: Launch, screen: Screen) -> int:
    found = show_live(screen, follow(launch), render_progress)
    screen.say()
    screen.print(render_status(found, with_jobs=False))
    return int(found.went_wrong)


def _is_here(launch: Launch) -> bool:
    return launch.target().on_this_machine
