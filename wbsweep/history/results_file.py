"""`ID.results.jsonl`: a line that sums a launch up, then a line for each trial."""

import io
import itertools
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import msgspec

from wbsweep.agent.points import Params
from wbsweep.history.record import FORMAT_VERSION
from wbsweep.history.record_file import check_format, damaged
from wbsweep.store.trial import Trial

# Not msgspec's encoder, which would turn a parameter that is infinite into null.
_encode = json.JSONEncoder(separators=(",", ":")).encode


@dataclass(frozen=True)
class Best:
    metric: str
    value: float
    reduce: str
    params: Params


@dataclass(frozen=True)
class Environment:
    python: str
    packages: dict[str, str]  # name -> version


def versions_in(environments: Sequence[Environment]) -> dict[str, list[str]]:
    """The jobs of one launch may differ among themselves, so a package can have several versions."""
    each = [{"Python": found.python, **found.packages} for found in environments]
    names = {name: None for found in each for name in found}
    return {name: sorted({found.get(name, "none") for found in each}) for name in names}


@dataclass(frozen=True, kw_only=True)
class Summary:
    format: int = FORMAT_VERSION
    outcome: str
    counts: dict[str, int]  # by state
    best: Best | None = None
    batches: int = 0  # how many the record had; once it has more, the launch was resumed
    environments: tuple[Environment, ...] = ()


def encode_results(trials: Sequence[Trial], summary: Summary) -> bytes:
    content = io.BytesIO()
    for row in itertools.chain([asdict(summary)], map(_row, trials)):
        content.write(f"{_encode(row)}\n".encode())
    return content.getvalue()


def _row(trial: Trial) -> dict[str, Any]:
    optional = {
        "attempts": trial.attempts,
        "reason": trial.reason,
        "detail": trial.detail.partition("\n")[0],  # the rest is from the log, which is not ours to publish
        "metrics": {name: float(value) for name, value in trial.metrics.items()},  # some log booleans
        "steps": trial.steps,
        "job": trial.job,
        "started": trial.started and round(trial.started, 3),
        "ended": trial.ended and round(trial.ended, 3),
        "seconds": round(trial.seconds, 3),
        "origin": trial.origin,
    }
    row: dict[str, Any] = {"id": trial.id, "params": trial.params, "state": trial.state}
    if trial.metric is not None:
        row["metric"] = float(trial.metric)
    if trial.best is not None:
        row["best"] = float(trial.best)
    return row | {key: value for key, value in optional.items() if value}


def read_summary(path: Path) -> Summary:
    with open(path, "rb") as file:
        return _decode_summary(file.readline(), path)


def read_trials(path: Path) -> list[Trial]:
    first, _, rest = path.read_bytes().partition(b"\n")
    expected = sum(_decode_summary(first, path).counts.values())
    try:
        trials = msgspec.convert(json.loads(b"[%b]" % rest.strip().replace(b"\n", b",")), list[Trial])
    except (ValueError, msgspec.ValidationError) as error:
        raise damaged(path, "one of its lines is not a trial") from error
    if len(trials) != expected:
        raise damaged(path, f"it holds {len(trials)} of {expected} trials")
    return trials


def _decode_summary(line: bytes, path: Path) -> Summary:
    try:
        data = json.loads(line)
        check_format(data, path)
        return msgspec.convert(data, Summary)
    except (ValueError, msgspec.ValidationError) as error:
        raise damaged(path, "its first line is not a summary") from error
