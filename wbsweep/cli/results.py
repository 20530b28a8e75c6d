import argparse
import sys
from dataclasses import replace
from functools import partial

from wbsweep.cli.common import add_json, add_launch_name, add_wandb_key, open_launch, whole_number
from wbsweep.cli.ranking_flags import add_ranking_flags, chosen_metric
from wbsweep.display.console import emit_json, out
from wbsweep.display.export import as_csv, as_json, as_latex, winner_as_json
from wbsweep.display.results import show_ranking, show_winner
from wbsweep.errors import Refusal
from wbsweep.launch.standings import results_of
from wbsweep.launch.winner import winner_of
from wbsweep.results.table import rank_launches

TABLE_ROWS = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_launch_name(parser, "launches", "*")
    add_ranking_flags(parser)
    add_names = partial(parser.add_argument, type=_names, action="extend", default=[], metavar="NAME,...")
    add_names("--group-by", "--group_by", help="pool trials by these parameters, `launch` or `variant`")
    add_names("--show", help="further metrics")
    parser.add_argument(
        "--top",
        type=whole_number,
        metavar="N",
        help=f"0 for all; by default {TABLE_ROWS}, or all in an export",
    )
    parser.add_argument("--best", action="store_true", help="the winning values, and how to run them again")
    parser.add_argument("--csv", action="store_true", help="write CSV")
    parser.add_argument("--latex", action="store_true", help="write a LaTeX table")
    add_json(parser)
    add_wandb_key(parser)


def run(args: argparse.Namespace) -> int:
    if args.json + args.csv + args.latex > 1:
        raise Refusal("--json, --csv and --latex exclude each other.", "Choose one.")
    if args.best and (args.group_by or args.csv or args.latex):
        raise Refusal("--best does not go with --group-by, --csv or --latex.", "Use --top 1.")
    opened = (open_launch(argparse.Namespace(**vars(args), launch=name)) for name in args.launches or [None])
    launches = list({launch.id: launch for launch in opened}.values())
    results = [results_of(launch, args.reduce, chosen_metric(args)) for launch in launches]
    ranking = rank_launches(results, args.group_by, args.show)
    is_export = args.json or args.csv or args.latex
    limit = TABLE_ROWS if args.top is None and not is_export else args.top or None
    top = replace(ranking, rows=ranking.rows[:limit])
    if args.best:
        winner = winner_of(ranking, launches)
        emit_json(winner_as_json(ranking, winner)) if args.json else show_winner(out, ranking, winner)
    elif args.json:
        emit_json(as_json(top))
    elif is_export:
        sys.stdout.write(as_csv(top) if args.csv else as_latex(top))
    else:
        show_ranking(out, top, len(ranking.rows))
    return 0


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
