"""The sweeps and runs of the stand-in W&B server, and how it hands out points."""

import itertools
import json
import random
import re
import secrets
from dataclasses import dataclass, field

import yaml


class Loader(yaml.SafeLoader):
    """W&B's engine takes 1e-4 for a number, which PyYAML does not."""


Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"-?[\d.]+[eE][-+]?\d+$"), "-0123456789")


@dataclass
class Run:
    id: str
    entity: str
    project: str
    sweep: str | None = None
    state: str = "pending"  # until a process calls wandb.init
    config: dict = field(default_factory=dict)  # name -> {"value": x}
    summary: dict = field(default_factory=dict)
    history: list = field(default_factory=list)
    fields: dict = field(default_factory=dict)  # all that upsertBucket was told: groupName, commit, ...

    @property
    def params(self):
        return {name: entry["value"] for name, entry in self.config.items() if name != "_wandb"}

    def stream(self, message):
        files = message.get("files", {})
        if rows := files.get("wandb-history.jsonl"):
            # W&B keeps one row for each step: a later one takes the place of an earlier.
            steps = {row["_step"]: row for row in [*self.history, *map(json.loads, rows["content"])]}
            self.history = [steps[step] for step in sorted(steps)]
        if summary := files.get("wandb-summary.json"):
            self.summary = json.loads(summary["content"][-1])
        if message.get("complete"):
            self.state = "failed" if message.get("exitcode") else "finished"


class Sweep:
    def __init__(self, text, entity, project):
        self.id = secrets.token_hex(4)
        self.text, self.entity, self.project = text, entity, project
        self.path = f"{entity}/{project}/{self.id}"
        self.config = yaml.load(text, Loader)
        self.state = "PENDING"
        self.handed_out = []  # runs

    def points(self, doubled, skipped):
        parameters = self.config.get("parameters", {})
        draw = random.Random(0)
        endless = (_draw(parameters, draw) for _ in itertools.count())
        points = _grid(parameters) if self.config["method"] == "grid" else endless
        for index, point in enumerate(itertools.islice(points, self.config.get("run_cap"))):
            yield from [point] * (0 if index in skipped else 2 if index in doubled else 1)


def _choices(parameter):
    if "parameters" in parameter:
        return list(_grid(parameter["parameters"]))
    if "min" in parameter:
        return range(parameter["min"], parameter["max"] + 1)
    return parameter["values"] if "values" in parameter else [parameter["value"]]


def _grid(parameters):
    for values in itertools.product(*map(_choices, parameters.values())):
        yield dict(zip(parameters, values, strict=True))


def _draw(parameters, draw):
    return {
        name: draw.uniform(each["min"], each["max"])
        if isinstance(each.get("min"), float)
        else draw.choice(_choices(each))
        for name, each in parameters.items()
    }
