"""W&B's agent protocol: register, then send heartbeats and get commands back."""

from __future__ import annotations

import json
import random
import re
import socket
import time
from dataclasses import dataclass, field
from typing import Any, Callable, Mapping, Sequence

from .points import Params
from .spec import GiveUp
from .wandb_http import RequestFailed, Server

CREATE_AGENT = """
mutation CreateAgent($host: String!, $projectName: String, $entityName: String, $sweep: String!) {
    createAgent(input: {host: $host, projectName: $projectName, entityName: $entityName, sweep: $sweep}) {
        agent { id }
    }
}"""
HEARTBEAT = """
mutation Heartbeat($id: ID!, $metrics: JSONString, $runState: JSONString) {
    agentHeartbeat(input: {id: $id, metrics: $metrics, runState: $runState}) {
        agent { id }
        commands
    }
}"""

PATIENT_TIMEOUT_S = 60  # as W&B's agent: a reply that we do not wait for may hold a run
SHORT_TIMEOUT_S = 5
FIRST_CONTACT_S = 20  # a server that never answered is more likely a wrong address or a firewall
OUTAGE_S = 600
LONGEST_PAUSE_S = 30
RUN_ID = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}")  # it becomes the name of a folder


class SweepDeleted(Exception):
    pass


@dataclass(frozen=True)
class Command:
    type: str  # run, resume, stop or exit
    run_id: str = ""
    params: Params = field(default_factory=dict)


class AgentClient:
    """One agent in the server's eyes. `wait` sleeps, and returns True when it is time to leave."""

    def __init__(self, environ: Mapping[str, str], sweep: str, wait: Callable[[float], bool]) -> None:
        self._server = Server(environ)
        self._wait = wait
        self._registration = {
            "host": socket.gethostname(),
            "entityName": environ.get("WANDB_ENTITY"),
            "projectName": environ.get("WANDB_PROJECT"),
            "sweep": sweep.rpartition("/")[2],
        }
        self._id: str | None = None
        self._has_answered = False
        self._failures = 0
        self._quiet_until = 0.0

    def heartbeat(self, running: Sequence[str], *, patient: bool) -> list[Command]:
        """An idle slot is patient. One with a trial makes a single short try, and lets trouble pass."""
        pause = max(0.0, self._quiet_until - time.monotonic())
        if not patient:
            try:
                return [] if pause else self._beat(running, SHORT_TIMEOUT_S)
            except RequestFailed as failure:
                self._back_off(failure)
                return []
        spent = 0.0
        while not (pause and self._wait(pause)):
            began = time.monotonic()
            try:
                return self._beat(running, PATIENT_TIMEOUT_S)
            except RequestFailed as failure:
                spent += pause + time.monotonic() - began
                pause = self._back_off(failure)
                if not failure.passing or spent > (OUTAGE_S if self._has_answered else FIRST_CONTACT_S):
                    raise GiveUp(self._explain(failure, spent)) from None
        return []

    def _beat(self, running: Sequence[str], timeout_s: float) -> list[Command]:
        timeout_s = self._server.timeout_s(timeout_s)
        try:
            if self._id is None:
                reply = self._server.ask(CREATE_AGENT, self._registration, timeout_s)
                self._id, self._has_answered = reply["createAgent"]["agent"]["id"], True
            state = {"id": self._id, "metrics": "{}", "runState": json.dumps(dict.fromkeys(running, True))}
            reply = self._server.ask(HEARTBEAT, state, timeout_s)
            commands = json.loads(reply["agentHeartbeat"]["commands"])
            known = [_command(each) for each in commands if each["type"] in ("run", "resume", "stop", "exit")]
        except (AttributeError, KeyError, TypeError, ValueError):
            raise RequestFailed("a reply that does not follow the agent protocol", 200) from None
        except RequestFailed as failure:
            if failure.status == 404:
                raise SweepDeleted from None
            if self._id is None and "is not running" in str(failure):  # it ended before this job began
                return [Command("exit")]
            raise
        self._failures, self._quiet_until = 0, 0.0
        return known

    def _back_off(self, failure: RequestFailed) -> float:
        self._has_answered |= failure.status == 429
        self._failures += 1
        # At random, so that agents that were turned away together do not come back together.
        pause = min(0.25 * 2.0 ** min(self._failures, 10), LONGEST_PAUSE_S) * random.uniform(0.5, 1)
        pause = max(pause, min(failure.retry_after_s, OUTAGE_S))
        self._quiet_until = time.monotonic() + pause
        return pause

    def _explain(self, failure: RequestFailed, spent: float) -> str:
        server = f"The W&B server at {self._server.name}"
        if failure.key_refused:
            return (
                f"{server} refused the key ({failure}). Run `wandb login --relogin`, then `wbsweep resume`."
            )
        if not failure.passing:
            return f"{server} refused the agent ({failure})."
        if self._has_answered:
            return f"{server} has failed for {spent:.0f} s ({failure}). Run `wbsweep resume` when it is back."
        return (
            f"{server} cannot be reached from {self._registration['host']} ({failure}). "
            "Set HTTPS_PROXY or SSL_CERT_FILE under `env` if jobs need them, or launch with --offline."
        )


def _command(sent: dict[str, Any]) -> Command:
    if sent["type"] == "exit":
        return Command("exit")
    if not RUN_ID.fullmatch(sent["run_id"]):
        raise RequestFailed(f"a run id that cannot name a folder: {sent['run_id'][:80]!r}", 400)
    params = {name: entry["value"] for name, entry in (sent.get("args") or {}).items()}
    return Command(sent["type"], sent["run_id"], params)
