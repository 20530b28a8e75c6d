"""Compare the search engines, and print the tables of docs/search.md.

Set WBSWEEP_TEST_SWEEPS_PYTHON to a Python that has `sweeps`. This one needs scikit-learn and optuna.
"""

import argparse
import json
import os
import statistics
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import engines
import numpy as np
from problems import PROBLEMS, Problem

ENGINES = {"wbsweep": "wbsweep", "wandb": "W&B", "tpe": "TPE"}
BUDGETS = (30, 60)
# A smaller regret counts as this one, or the last digits of one easy problem would rule the mean.
FLOOR = 1e-3


def best_so_far(engine: str, problem: Problem, seed: int, cache: Path | None) -> np.ndarray:
    path = cache and cache / engine / problem.name / f"{seed}.json"
    if path and path.exists():
        return np.minimum.accumulate(json.loads(path.read_text()))
    losses = getattr(engines, engine)(problem, seed, max(BUDGETS))
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(losses))
    return np.minimum.accumulate(losses)


def regrets(problem: Problem, seeds: int, cache: Path | None) -> dict[tuple[str, int], np.ndarray]:
    """For each engine and budget, the regret of each seed."""
    curves = {
        engine: np.array([best_so_far(engine, problem, seed, cache) for seed in range(seeds)])
        for engine in ENGINES
    }
    lowest = min(each.min() for each in curves.values()) if problem.optimum is None else problem.optimum
    return {(engine, n): curves[engine][:, n - 1] - lowest for engine in ENGINES for n in BUDGETS}


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|")


def print_regrets(found: dict[Problem, dict]) -> None:
    columns = [(engine, n) for engine in ENGINES for n in BUDGETS]
    row("problem", *(f"{ENGINES[engine]} {n}" for engine, n in columns))
    row(*["---"] * (len(columns) + 1))
    medians = {
        problem: [max(float(np.median(regret[column])), FLOOR) for column in columns]
        for problem, regret in found.items()
    }
    for problem, cells in medians.items():
        row(problem.name + " (kept aside)" * problem.held_out, *cells)
    for title, problems in {
        "all": list(found),
        "scikit-learn tasks": [problem for problem in found if problem.optimum is None],
        "kept aside": [problem for problem in found if problem.held_out],
    }.items():
        by_column = zip(*(medians[problem] for problem in problems), strict=True)
        row(f"**geometric mean, {title}**", *map(statistics.geometric_mean, by_column))


def print_wins(found: dict[Problem, dict]) -> None:
    """How often a run of ours ends lower than one of W&B's, over all pairs of seeds."""
    budgets = [(30, 30), (60, 60), (30, 60)]
    row("problem", *(f"{ours} against {theirs}" for ours, theirs in budgets))
    row(*["---"] * (len(budgets) + 1))
    for problem, regret in found.items():
        wins = [regret["wbsweep", ours][:, None] < regret["wandb", theirs] for ours, theirs in budgets]
        row(problem.name, *(f"{each.mean():.0%}" for each in wins))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--cache", type=Path, help="keeps each run; empty an engine's folder when it changes")
    options = parser.parse_args()
    results = {problem: regrets(problem, options.seeds, options.cache) for problem in PROBLEMS}
    print_regrets(results)
    print()
    print_wins(results)
