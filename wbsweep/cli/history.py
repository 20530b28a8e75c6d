import argparse
import itertools
from datetime import date, datetime, time, timedelta
from functools import partial
from typing import get_args

from wbsweep.cli.common import add_defaults_file, add_json, complete_launch, whole_number, workspace
from wbsweep.config.fields import Duration
from wbsweep.config.settings import TargetName
from wbsweep.display.console import emit_json, err, out
from wbsweep.display.history import entry_data, full_entry_data, show_entries, show_entry
from wbsweep.errors import Refusal
from wbsweep.history.condition import Condition
from wbsweep.launch.listing import Filters, Listing

TABLE_ROWS = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    named = parser.add_argument("launch", nargs="?", metavar="ID", help="show this launch in full")
    named.completer = complete_launch  # type: ignore[attr-defined]
    add_defaults_file(parser, "the defaults file, if it moves the history folder")
    parser.add_argument("--name", help="only this sweep; * and ? are wildcards")
    parser.add_argument("--target", type=str.lower, choices=get_args(TargetName), help="only this target")
    when = "a date such as 2026-03-01, a date and time, or an age such as 7d"
    parser.add_argument("--since", type=partial(_moment, hour=time.min), metavar="WHEN", help=when)
    parser.add_argument("--until", type=partial(_moment, hour=time.max), metavar="WHEN", help="likewise")
    parser.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="only launches with such a trial; also != < <= > >=; may be repeated",
    )
    parser.add_argument(
        "--limit", type=whole_number, metavar="N", help=f"0 for all; by default {TABLE_ROWS}, or all in JSON"
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    filters = Filters(args.name, args.target, args.since, args.until, tuple(map(Condition.parse, args.where)))
    if args.launch and filters != Filters():
        raise Refusal("Filters choose among launches, but one launch was named.", "Leave out either.")
    here = workspace(args)
    listing = Listing(here)
    if args.launch:
        entry = listing.entry(here.open(args.launch))
        emit_json(full_entry_data(entry)) if args.json else show_entry(out, entry)
    else:
        limit = TABLE_ROWS if args.limit is None and not args.json else args.limit or None
        found = list(itertools.islice(listing.entries(filters), limit and limit + 1))
        if args.json:
            emit_json([entry_data(entry) for entry in found[:limit]])
        else:
            show_entries(out, found[:limit], has_more=len(found) > len(found[:limit]))
    for problem in listing.problems:
        err.say(problem, "yellow")
    return 0


def _moment(text: str, hour: time) -> datetime:
    """A bare date stands for this hour of it. Times are local unless they say otherwise."""
    try:
        if text.endswith(tuple("dhms")):
            return datetime.now().astimezone() - timedelta(seconds=Duration.parse(text))
        if ":" in text:
            return datetime.fromisoformat(text.replace("Z", "+00:00")).astimezone()
        return datetime.combine(date.fromisoformat(text), hour).astimezone()
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(f"{text!r} is neither like 2026-03-01 nor like 7d") from None
