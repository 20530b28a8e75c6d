"""`python -m benchmarks [NAME ...] [--scale X]`: each row beside its peer, as a Markdown table."""

import argparse
from importlib import import_module
from pathlib import Path

NAMES = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if "\ndef rows(" in path.read_text())

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
parser.add_argument("--scale", type=float, default=1, help="below 1, a quick try on smaller inputs")
args = parser.parse_args()

print("| work | beside | wbsweep | peer | ratio | goal | |\n|---|---|---|---|---|---|---|")
for name in args.names or NAMES:
    for row in import_module(f"benchmarks.{name}").rows(args.scale):
        print(row, flush=True)
