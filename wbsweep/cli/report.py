import argparse
from pathlib import Path

from wbsweep.cli.common import add_json, add_launch_name, add_wandb_key, open_launch
from wbsweep.cli.ranking_flags import add_ranking_flags, chosen_metric
from wbsweep.display.console import emit_json, out
from wbsweep.display.report.page import render_report
from wbsweep.launch.standings import results_of
from wbsweep.launch.trials import curves_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_launch_name(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="PATH", help="a file or folder; by default ID.html"
    )
    add_ranking_flags(parser)
    add_json(parser)
    add_wandb_key(parser)


def run(args: argparse.Namespace) -> int:
    launch = open_launch(args)
    results = results_of(launch, args.reduce, chosen_metric(args))
    has_curves = results.sweep.metric == launch.sweep.metric  # they are kept for the sweep's own metric
    page = render_report(launch, results, curves_of(launch) if has_curves else {})
    path = (args.output or Path()).absolute()
    path = path / f"{launch.id}.html" if path.is_dir() else path
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, "utf-8", "replace")
    emit_json({"launch": launch.id, "report": str(path)}) if args.json else out.say(str(path))
    return 0
