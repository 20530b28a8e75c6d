"""A stand-in W&B server on loopback. It answers the fields that it knows, and null for the rest.

W&B does not publish its schema, so what holds this to the truth is that the real client works against it.
"""

import json
import secrets
import threading
from collections import defaultdict

from tests.support.wandb_http import HttpError, Listener
from tests.support.wandb_sweeps import Run, Sweep


class WandbServer(Listener):
    entity = "tester"

    def __init__(self, certificate=None):
        self.sweeps = {}
        self.runs = {}
        self.doubled = set()  # places in the grid whose point is handed out twice
        self.skipped = set()  # and never
        self.warnings = []  # about each sweep that is created
        self._lock = threading.RLock()
        self._points = {}  # sweep id -> what is left to hand out
        self._agents = {}  # agent id -> sweep id
        self._commands = defaultdict(list)  # run id, or None for any idle agent -> commands
        super().__init__(certificate)

    @property
    def env(self):
        return {
            "WANDB_BASE_URL": self.url,
            "WANDB_API_KEY": self.key,
            "WANDB_ERROR_REPORTING": "false",
            "WANDB__STATS_COREWEAVE_METADATA_BASE_URL": self.url,
        }

    @property
    def sweep(self):
        """The only one."""
        (sweep,) = self.sweeps.values()
        return sweep

    def add_sweep(self, config, project="tests"):
        return self._add_sweep(json.dumps(config), self.entity, project)

    def delete_sweep(self):
        del self.sweeps[self.sweep.id]

    def send(self, kind, run_id):
        """`stop` or `exit` for the agent that has this run; `resume` hands it to the next idle one."""
        with self._lock:
            if kind == "resume":
                self._commands[None].append(self._run_command(kind, self.runs[run_id]))
            else:
                self._commands[run_id].append({"type": kind, "run_id": run_id})

    def answer(self, select):
        root = {
            "viewer": {"id": "1", "entity": self.entity, "username": self.entity, "flags": "{}"},
            "serverInfo": {"features": []},
            "project": self._project,
            "model": self._project,
            "upsertSweep": self._upsert_sweep,
            "createAgent": self._create_agent,
            "agentHeartbeat": self._heartbeat,
            "upsertBucket": self._upsert_run,
            "createRunFiles": self._create_files,
        }
        with self._lock:
            return select(root)

    def stream(self, run_id, message):
        with self._lock:
            self.runs[run_id].stream(message)

    def _add_sweep(self, text, entity, project):
        sweep = Sweep(text, entity, project)
        self.sweeps[sweep.id] = sweep
        self._points[sweep.id] = sweep.points(self.doubled, self.skipped)
        return sweep

    def _upsert_sweep(self, input):
        if input.get("id"):
            sweep = self.sweeps[input["id"]]
            sweep.state = input["state"]
        else:
            entity, project = input.get("entityName"), input.get("projectName")
            sweep = self._add_sweep(input["config"], entity or self.entity, project or "uncategorized")
        return {"sweep": self._sweep_node(sweep), "configValidationWarnings": self.warnings}

    def _create_agent(self, input):
        sweep = self._living(input["sweep"])
        if sweep.state in ("FINISHED", "CANCELED"):
            raise HttpError(400, f"Sweep {sweep.path} is not running")
        agent = secrets.token_hex(4)
        self._agents[agent] = sweep.id
        return {"agent": {"id": agent}}

    def _heartbeat(self, input):
        sweep = self._living(self._agents.get(input["id"]))
        if running := json.loads(input["runState"]):
            commands = [command for run in running for command in self._commands.pop(run, [])]
        else:
            commands = self._next(sweep)
        return {"agent": {"id": input["id"]}, "commands": json.dumps(commands)}

    def _next(self, sweep):
        if sweep.state == "PAUSED":
            return []
        if sweep.state in ("PENDING", "RUNNING"):
            sweep.state = "RUNNING"
            if self._commands[None]:
                return [self._commands[None].pop(0)]
            if (point := next(self._points[sweep.id], None)) is not None:
                config = {name: {"value": value} for name, value in point.items()}
                run = Run(secrets.token_hex(4), sweep.entity, sweep.project, sweep.id, config=config)
                self.runs[run.id] = run
                sweep.handed_out.append(run)
                return [self._run_command("run", run)]
            sweep.state = "FINISHED"
        return [{"type": "exit"}]

    def _run_command(self, kind, run):
        config = self.sweeps[run.sweep].config
        args = {name: run.config[name] for name in config.get("parameters", {})}
        return {"type": kind, "run_id": run.id, "program": config.get("program", ""), "args": args}

    def _living(self, sweep):
        if sweep not in self.sweeps:
            raise HttpError(404, "could not find sweep")
        return self.sweeps[sweep]

    def _upsert_run(self, input):
        name = input.get("name") or input["id"]
        if name not in self.runs:
            entity, project = input.get("entityName"), input.get("modelName")
            self.runs[name] = Run(name, entity or self.entity, project or "uncategorized")
        run = self.runs[name]
        run.fields.update({key: value for key, value in input.items() if value is not None})
        run.config.update(json.loads(input.get("config") or "{}"))
        run.sweep = input.get("sweep") or run.sweep
        if not input.get("id"):
            run.state = "running"
        return {"bucket": self._run_node(run), "inserted": True}

    def _create_files(self, input):
        files = [{"name": name, "uploadUrl": f"{self.url}/upload"} for name in input["files"]]
        return {"runID": input["runName"], "uploadHeaders": [], "files": files}

    def _project(self, name=None, entityName=None):
        def runs(filters="{}", first=50, after=None, **_):
            wanted = json.loads(filters or "{}").get("sweep")
            found = [run for run in self.runs.values() if run.project == name and wanted in (None, run.sweep)]
            start = int(after or 0)
            shown = enumerate(found[start : start + first], start + 1)
            edges = [{"node": self._run_node(run), "cursor": str(place)} for place, run in shown]
            page = {"endCursor": str(start + first), "hasNextPage": start + first < len(found)}
            return {"edges": edges, "pageInfo": page, "totalCount": len(found)}

        def run(name, **_):
            return self._run_node(self.runs[name]) if name in self.runs else None

        return {
            "runs": runs,
            "runCount": lambda filters=None: runs(filters, first=0)["totalCount"],
            "run": run,
            "bucket": run,
            "sweep": lambda sweepName: (sweep := self.sweeps.get(sweepName)) and self._sweep_node(sweep),
        }

    def _sweep_node(self, sweep):
        return {
            "id": sweep.id,
            "name": sweep.id,
            "state": sweep.state,
            "config": sweep.text,
            "project": _project_node(sweep),
            "runs": {"edges": []},
        }

    def _run_node(self, run):
        started = bool(run.fields)
        return {
            "id": run.id,
            "name": run.id,
            "displayName": run.fields.get("displayName", run.id),
            "state": run.state,
            "sweepName": run.sweep,
            "project": _project_node(run),
            "projectId": "1",
            "user": {"name": self.entity, "username": self.entity},
            "tags": [],
            "stopped": False,
            "config": json.dumps(run.config),
            "summaryMetrics": json.dumps(run.summary),
            "historyLineCount": len(run.history),
            "historyTail": json.dumps([json.dumps(row) for row in run.history[-1:]]),
            "eventsLineCount": 0,
            "eventsTail": "[]",
            "logLineCount": 0,
            "wandbConfig": json.dumps({"t": 1} if started else {}),  # how the client knows that it can resume
        }


def _project_node(owner):
    return {"id": "1", "name": owner.project, "entity": {"id": "1", "name": owner.entity}}
