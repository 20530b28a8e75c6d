"""What the commands that start jobs share: the preview, following to the end, and Ctrl-C."""

import argparse
import contextlib
import os
import signal
import sys
from collections.abc import Iterable, Iterator, Sequence

from wbsweep.cli.common import add_json
from wbsweep.display.console import Screen, console_for, emit_json
from wbsweep.display.countdown import count_down
from wbsweep.display.preview import show_preview
from wbsweep.display.progress import render_progress, show_live
from wbsweep.display.status import render_status
from wbsweep.launch.execute import execute, submissions
from wbsweep.launch.handle import Launch
from wbsweep.launch.prepare import Prepared
from wbsweep.launch.stop import stop
from wbsweep.launch.survey import Survey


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


def waits(launch: Launch, args: argparse.Namespace) -> bool:
    return bool(args.wait or (launch.target().on_this_machine and not args.detach))


def launch_all(campaign: Sequence[Prepared], args: argparse.Namespace) -> int:
    screen = console_for(args.json)
    for prepared in campaign:
        show_preview(screen, prepared)
    if args.dry_run:
        texts = [text for prepared in campaign for text in submissions(prepared)]
        if args.json:
            emit_json({**_named([prepared.launch for prepared in campaign]), "submissions": texts})
        else:
            print("\n\n".join(texts))
        return 0
    if not args.yes:
        try:
            count_down(screen, campaign[0].launch.settings.countdown)
        except KeyboardInterrupt:
            screen.say("Cancelled; nothing was launched.")
            raise
    return _carry_out([(prepared.launch, execute(prepared)) for prepared in campaign], args)


def go_on(launch: Launch, steps: Iterable[str], args: argparse.Namespace) -> int:
    """For a launch that exists."""
    return _carry_out([(launch, steps)], args)


def _carry_out(work: Sequence[tuple[Launch, Iterable[str]]], args: argparse.Namespace) -> int:
    screen = console_for(args.json)
    begun: list[Launch] = []
    ended: dict[Launch, Survey] = {}
    try:
        with _outliving_the_terminal():
            for launch, steps in work:
                # On this machine the sweeps run in turn, as they would want the same GPUs.
                if begun and begun[-1].target().on_this_machine and not args.detach:
                    ended[begun[-1]] = _wait_for(begun[-1], screen)
                    screen.say()
                    if ended[begun[-1]].was_stopped:
                        screen.say("The rest of the campaign is not launched.")
                        break
                begun.append(launch)
                for step in steps:
                    screen.say(step)
        for launch in begun:
            if not waits(launch, args):
                screen.say(f"Follow it with `wbsweep status {launch.id} --watch`.")
            elif launch not in ended:
                ended[launch] = _wait_for(launch, screen)
    except KeyboardInterrupt:
        for launch in begun:
            if launch not in ended and launch.record_copy.exists():
                _stop_own_jobs(launch, screen)
        raise
    if args.json:
        emit_json(_named(begun))
    return int(any(found.went_wrong for found in ended.values()))


def _named(launches: Sequence[Launch]) -> dict[str, object]:
    return {"launch": launches[0].id, "launches": [launch.id for launch in launches]}


def _wait_for(launch: Launch, screen: Screen) -> Survey:
    found = show_live(screen, launch, render_progress)
    screen.say()
    screen.print(render_status(found, with_jobs=False))
    return found


def _stop_own_jobs(launch: Launch, screen: Screen) -> None:
    """Only those that this command started here. Days of a cluster's work should not end by a slip."""
    own = launch.jobs_submitted
    if own and launch.target().on_this_machine:
        for step in stop(launch, () if own == launch.jobs else own):
            screen.say(step)
        screen.say(f"`wbsweep resume {launch.id}` goes on from here.")
    else:
        screen.say(f"Its jobs are left as they are: see `wbsweep status {launch.id}`.")


@contextlib.contextmanager
def _outliving_the_terminal() -> Iterator[None]:
    """While there are jobs left to submit, as after a smoke test or in a campaign."""
    hung_up = False

    def fall_silent(*_: object) -> None:
        nonlocal hung_up
        hung_up = True
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())

    before = signal.signal(signal.SIGHUP, fall_silent)
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, before)
    if hung_up:
        signal.raise_signal(signal.SIGHUP)
