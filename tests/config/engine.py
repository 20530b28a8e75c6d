"""Asks W&B's engine, in a Python of its own: questions on standard input, answers on standard output."""

import json
import sys

import numpy
from sweeps import SweepConfig
from sweeps.grid_search import grid_search_next_runs
from sweeps.params import HyperParameter


def grid(config):
    SweepConfig(config)  # only to validate it: the copy that this makes lacks the nested parameters
    runs = grid_search_next_runs([], config, n=10_000)
    return [run.config for run in runs if run]


def quantiles(spec, shares):
    parameter = HyperParameter("x", spec)
    return [parameter.ppf(share) for share in shares]


if __name__ == "__main__":
    question = {"grid": grid, "quantiles": quantiles}[sys.argv[1]]
    json.dump([question(*case) for case in json.load(sys.stdin)], sys.stdout, default=numpy.generic.item)
