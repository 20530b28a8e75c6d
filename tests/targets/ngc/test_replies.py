"""Whatever the ngc program answers, a job that runs is neither called ended nor submitted again."""

import contextlib
import json
import random
from subprocess import CompletedProcess

import pytest

from tests.support.damage import damaged
from wbsweep.config.sections.ngc import NgcSettings
from wbsweep.errors import Refusal, WbsweepError
from wbsweep.targets.base import Job
from wbsweep.targets.ngc import account, client
from wbsweep.targets.ngc.jobs import Jobs

SETTINGS = NgcSettings(program="sh", workspace="sweeps", ace="ace-1")


def job(id=1001, status="RUNNING"):
    labels = {"userLabels": {"values": ["wbsweep_k3f9qa2m", "wbsweep_k3f9qa2m_b_0"]}}
    return {"id": id, "jobStatus": {"status": status, "statusDetails": "é"}, "labels": labels}


class Program:
    """Answers each `ngc WORD VERB` with a reply that was set for VERB: text, or a status and its errors."""

    def __init__(self, monkeypatch, folder):
        self.replies, self.calls = {}, []
        self.client = client.Client(SETTINGS, folder)
        self.jobs = Jobs(self.client, "k3f9qa2m_scan", 0)
        monkeypatch.setattr(client, "captured", self._run)

    def _run(self, command, *_):
        self.calls.append(command[1:4])
        reply = self.replies.get(command[2], "")
        if isinstance(reply, str):
            return CompletedProcess(command, 0, reply, "")
        return CompletedProcess(command, reply[0], "", reply[1])

    def phase(self):
        return self.jobs.states([Job("b-0", "1001")])["b-0"].phase


@pytest.fixture
def ngc(monkeypatch, tmp_path):
    return Program(monkeypatch, tmp_path)


def test_no_damaged_reply_ends_a_running_job_or_submits_it_again(ngc):
    chance, phases = random.Random(0), set()
    for _ in range(1000):
        failure = 1, damaged({"error": 'Client Error: 404 "é"', "more": "x"}, chance)
        ngc.replies = {
            verb: chance.choice([damaged(reply, chance), damaged(reply, chance), failure])
            for verb, reply in {"list": [job()], "info": {"job": job()}, "run": {"job": job()}}.items()
        }
        phases.add(ngc.phase())
        ngc.calls.clear()
        with contextlib.suppress(WbsweepError):
            ngc.jobs.submit("b-0", lambda: ngc.client.call("batch", "run"))
        assert [call[1] for call in ngc.calls].count("run") == 1
    assert phases == {"running", "unknown"}


def test_a_damaged_reply_about_the_account_is_at_worst_a_refusal_that_shows_no_secret(ngc):
    chance, refused = random.Random(0), []
    secrets = {"secrets": [{"name": "wbsweep", "enabled": True, "kv": [{"key": "KEY", "value": "s3cret"}]}]}
    ace = {"instances": [{"name": "small", "type": "MIG"}], "maxRuntimeSeconds": 60}
    for verb, reply, check in 300 * [
        ("secret", secrets, lambda: account.check_secret(ngc.client, SETTINGS, ["KEY"])),
        ("info", ace, lambda: account.check_instance(ngc.client, SETTINGS, "ace-1", "small")),
        ("info", {"aceName": "ace-1"}, lambda: account.check_workspace(ngc.client, SETTINGS)),
    ]:
        ngc.replies[verb] = damaged(reply, chance)
        try:
            check()
        except Refusal as refusal:
            refused.append(refusal.cause)
    assert 0 < len(refused) < 900
    assert [cause for cause in refused if "s3cret" in cause] == []


def test_a_job_has_not_ended_while_another_with_its_label_runs_and_both_are_killed(ngc):
    ngc.replies["list"] = "A newer release is out.\n" + json.dumps([job(1001, "FAILED"), job(1002)])

    assert ngc.phase() == "running"
    ngc.jobs.kill([Job("b-0", "1001")])
    assert ngc.calls[-1] == ["batch", "kill", "1001,1002"]
