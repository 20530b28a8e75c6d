"""Write a starter sweep file and defaults file into this repository. Nothing is overwritten."""

import argparse
import json
import os
from pathlib import Path

from wbsweep.config.schema import defaults_schema
from wbsweep.launch.starter import write_starters
from wbsweep.snapshot.repository import find_repository


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--schema", action="store_true", help="Only print the defaults file's JSON Schema.")


def run(args: argparse.Namespace) -> int:
    if args.schema:
        print(json.dumps(defaults_schema(), indent=2))
        return 0
    files = {os.path.relpath(path): is_new for path, is_new in write_starters(find_repository(Path.cwd()))}
    for name, is_new in files.items():
        print(f"Wrote {name}" if is_new else f"Kept {name}, which was there already")
    print("Edit them, then see what would run: wbsweep check -s {} -d {}".format(*files))
    return 0
