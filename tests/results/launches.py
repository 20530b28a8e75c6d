"""Finished launches put straight into a history, as a colleague's clone would have them."""

import math
import random

from tests.history.records import add, sweep_text
from wbsweep.agent.points import point_id
from wbsweep.history.folder import History
from wbsweep.launch.handle import Launch
from wbsweep.launch.kept_results import keep_results
from wbsweep.store.trial import Trial


def trial(params, loss=None, state="done", best=None, metrics=None, **fields):
    logged = {**({} if loss is None else {"loss": loss}), **(metrics or {})}
    metric = loss if loss is not None and math.isfinite(loss) else None
    return Trial(point_id(params), params, state, 1, metric=metric, metrics=logged, best=best, **fields)


def finished(project, trials, *args, sweep=None, outcome="done", **fields):
    """The launch's id."""
    history = History(project.root / "sweep_history")
    record = add(history, *args, trials=len(trials), sweep_text=sweep_text(**sweep or {}), **fields)
    keep_results(Launch(project.root, history, record), trials, outcome)
    return record.id


RANDOM_SWEEP = {
    "method": "random",
    "parameters": {
        "dropout": {"min": 0.0, "max": 1.0},
        "layers": {"values": [1, 2, 3, 4]},
        "lr": {"distribution": "log_uniform_values", "min": 1e-5, "max": 0.1},
        "optimizer": {"values": ["adam", "sgd", "lion"]},
    },
}


def random_search(count):
    """`lr` matters most, then `optimizer`; `dropout` and `layers` do not."""
    rng, trials = random.Random(0), []
    for index in range(count):
        params = {
            "dropout": rng.random(),
            "layers": rng.randrange(1, 5),
            "lr": 10 ** rng.uniform(-5, -1),
            "optimizer": rng.choice(["adam", "sgd", "lion"]),
        }
        loss = (math.log10(params["lr"]) + 3) ** 2 + 0.8 * (params["optimizer"] == "sgd") + rng.random() / 3
        times = {"started": 1e9 + index * 7, "ended": 1e9 + index * 7 + 60, "seconds": 60.0}
        trials.append(trial(params, loss, metrics={"accuracy": 1 / (1 + loss)}, **times))
    return trials
