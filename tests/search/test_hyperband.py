import json
import random
import subprocess

from tests.support.services import required
from wbsweep.agent.layout import LaunchPaths
from wbsweep.agent.ledger import Ledger
from wbsweep.config.sweep_file import parse_sweep
from wbsweep.controllers.local.hyperband import compute_saved, halt_orders, rungs
from wbsweep.store.trial import Trial

REFERENCE = """
import json, sys
from sweeps import SweepRun, stop_runs
answers = []
for sweep, trials in json.load(sys.stdin):
    runs = [SweepRun(name=n, state=s, history=[{"m": v} for v in values]) for n, s, values in trials]
    stopped = [run.name for run in stop_runs(sweep, runs)]
    answers.append([runs[0].early_terminate_info["bands"], stopped])
print(json.dumps(answers))
"""


def make_case(draw):
    eta = draw.choice([1.5, 2, 3, 4])
    hyperband = {"type": "hyperband", "eta": eta, **draw.choice([{}, {"strict": True}, {"strict": False}])}
    hyperband |= draw.choice([{"min_iter": draw.randint(1, 5)}, {"max_iter": draw.randint(5, 30), "s": 3}])
    sweep = {
        "program": "t.py",
        "method": "random",
        "metric": {"name": "m", "goal": draw.choice(["minimize", "maximize"])},
        "parameters": {"x": {"min": 0.0, "max": 1.0}},
        "early_terminate": hyperband,
    }
    states = ["running", *draw.choices(["running", "finished"], k=draw.randint(0, 15))]
    curves = [[draw.randint(0, 20) for _ in range(draw.randint(1, 30))] for _ in states]
    return sweep, [(f"t{index}", *trial) for index, trial in enumerate(zip(states, curves, strict=True))]


def test_rungs_and_stopped_trials_are_those_of_wandbs_engine(tmp_path):
    draw = random.Random(0)
    cases = [make_case(draw) for _ in range(150)]
    command = [required("WBSWEEP_TEST_SWEEPS_PYTHON"), "-c", REFERENCE]
    answers = json.loads(subprocess.check_output(command, input=json.dumps(cases), text=True))
    assert sum(len(stopped) for _, stopped in answers) > 100
    for (file, trials), (bands, stopped) in zip(cases, answers, strict=True):
        sweep, ledger = parse_sweep(json.dumps(file), "sweep.yaml"), Ledger(LaunchPaths(str(tmp_path)))
        assert rungs(sweep)[:12] == sorted(set(bands))[:12]
        for name, state, values in trials:
            best = max(values) if sweep.metric.goal == "maximize" else min(values)
            reading = {"best": best, "rungs": [values[n - 1] for n in rungs(sweep) if n <= len(values)]}
            event = {"trial": name, "attempt": 1, "reading": reading, "reason": "done", "time": 0}
            ledger.apply({**event, "event": "end" if state == "finished" else "progress"})
        assert [order["trial"] for order in halt_orders(sweep, ledger)] == stopped


def test_compute_saved_counts_what_pruned_trials_would_have_needed():
    ran = [("done", 90), ("done", 100), ("done", 110), ("pruned", 10), ("pruned", 30), ("pruned", 120)]
    trials = [Trial("t", {}, state, seconds=seconds) for state, seconds in ran]
    reused = [Trial("r", {}, "done", origin="earlier")] * 5
    assert compute_saved(trials + reused) == (160, 160 / 620)
    assert compute_saved(trials[:3]) is None
    assert compute_saved(trials[3:] + reused) is None
