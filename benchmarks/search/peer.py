"""W&B's engine behind a pipe, because it needs a Python of its own: runs in, the next point out."""

import json
import random
import sys

import numpy as np
from sweeps import RunState, SweepRun, next_run

for line in sys.stdin:
    request = json.loads(line)
    if not request["runs"]:
        random.seed(request["seed"])
        np.random.seed(request["seed"])
    runs = [
        SweepRun(
            state=RunState.finished,
            config={name: {"value": value} for name, value in params.items()},
            summary_metrics={"loss": loss},
        )
        for params, loss in request["runs"]
    ]
    config = next_run(request["sweep"], runs).config
    point = {name: entry["value"] for name, entry in config.items()}
    print(json.dumps(point, default=np.generic.item), flush=True)
