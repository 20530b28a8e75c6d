"""Records made directly, for histories that would take too long to launch."""

import json
from datetime import datetime, timedelta, timezone

from wbsweep.history.folder import new_launch_id
from wbsweep.history.record import Record
from wbsweep.store.code import Code

START = datetime(2026, 3, 1, 12, tzinfo=timezone.utc)


def sweep_text(parameters=None, **keys):
    base = {"program": "train.py", "method": "grid", "metric": {"name": "loss"}}
    return json.dumps({**base, "parameters": parameters or {"x": {"values": [1, 2]}}, **keys})


def make_record(name="scan", days=0, **fields):
    defaults = {
        "id": new_launch_id(name),
        "name": name,
        "time": START + timedelta(days=days),
        "user": "ada",
        "target": "local",
        "controller": "local",
        "trials": 2,
        "code": Code("c0ffee" + "0" * 34, "main"),
        "sweep_file": "sweep.yaml",
        "sweep_text": sweep_text(),
        "settings": {},
    }
    return Record(**{**defaults, **fields})


def add(history, *args, **fields):
    record = make_record(*args, **fields)
    history.add(record, ["x"], {})
    return record
