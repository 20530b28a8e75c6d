"""What Slurm's commands may print, garbled at random too. The replies are those of the test bed's."""

import contextlib
import random

import pytest

from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.targets.base import Job
from wbsweep.targets.slurm.sbatch import submitted_as
from wbsweep.targets.slurm.site import look
from wbsweep.targets.slurm.states import Queue, Submission

LAUNCH, JOB = "k3f9qa2m_scan", Job("abcd-1", "700_1")
RUNNING = f"700_1|RUNNING|n1|{LAUNCH}:abcd+0|None"
REPLIES = {
    "files": "abcd-1.log",
    "queue": "",
    "here": "test 1000",
    "ends": "",
    "logs": "./abcd-1.log",
    "fresh": "",
    "accounting": "",
    "config": "ClusterName             = test\nMaxArraySize            = 16\nGresTypes               = gpu",
    "partitions": "PartitionName=main DefaultTime=NONE GraceTime=0 MaxTime=1-00:00:00",
    "qos": "normal|00:00:00|\nsmall|00:00:00|DenyOnLimit",
    "queued": "0",
}
NOISE = [*"|_[]%;:+=- \t\r\n\x1b\udcff²٣", "N/A", "7" * 5000, "CLUSTER: other\n", "\nWelcome!\n"]


class Replying:
    where = "the cluster"

    def __init__(self, **replies):
        self.replies = REPLIES | replies

    def ask_each(self, commands):
        return {name: self.replies.get(name, "") for name in commands}


def state(**replies):
    made = {"abcd": Submission("test", "1000", 0, 2, "/secrets")}
    return Queue(Replying(**replies), LAUNCH, "/jobs", made, [JOB]).states([JOB])[JOB.name]


def garbled(text):
    chance = random.Random(0)
    for _ in range(500):
        start = chance.randrange(len(text))
        yield text[:start] + chance.choice(NOISE) + text[start + chance.randrange(3) :]


@pytest.mark.parametrize(
    ("replies", "phase"),
    [
        ({"queue": f"CLUSTER: test\n  {RUNNING}\r"}, "running"),
        ({"queue": "700_1|RUNNING|n1|renamed | by hand|None"}, "running"),
        (
            {"queue": f"700_1|PREEMPTED|n1|{LAUNCH}:abcd+0|None\n1000_1|PENDING||{LAUNCH}:abcd+0|a|b"},
            "queued",
        ),
        ({"queue": RUNNING.replace("RUNNING", "NEW_STATE")}, "unknown"),
        ({"queue": f"700_[0-1%2]|PENDING||{LAUNCH}:abcd+0|Priority"}, "unknown"),
        ({"queue": "   700_1  gpu k3f9qa2m  me  R  0:05  1 n1"}, "unknown"),
        ({"fresh": "./abcd.slurm.json", "files": "", "logs": ""}, "unknown"),
        ({"fresh": "./abcd-1.runs", "accounting": f"700_1|RUNNING|n1|{LAUNCH}:abcd+0"}, "unknown"),
        ({"here": "another 1000"}, "unknown"),
        ({"here": "test 1001"}, "unknown"),
        ({"queue": "1700_1|RUNNING|n1|another|None\n9|RUNNING|n2|bash|None"}, "ended"),
        ({"fresh": "./abcd-1.runs", "accounting": f"700_1|CANCELLED by 0|n1|{LAUNCH}:abcd+0"}, "ended"),
    ],
)
def test_a_job_has_ended_only_if_nothing_says_otherwise(replies, phase):
    assert state(**replies).phase == phase


@pytest.mark.parametrize(
    ("ending", "reason"),
    [("OUT_OF_MEMORY", "out of host memory"), ("TIMEOUT", "timeout"), ("RUNNING", "lost")],
)
def test_accounting_says_how_a_job_ended_that_slurm_forgot(ending, reason):
    assert state(accounting=f"700_1|{ending}|n1|{LAUNCH}:abcd+0").reason == reason


def test_no_garbled_line_about_a_running_job_ends_it():
    assert [line for line in garbled(RUNNING) if state(queue=line).over] == []


def test_garbled_replies_cause_no_crash():
    for reply in garbled(f"./abcd-1.end:1 why\n700_1|FAILED|n1|{LAUNCH}:abcd+0"):
        assert state(ends=reply, accounting=reply, logs=reply).phase == "ended"
    for name in ("config", "partitions", "qos"):
        for reply in garbled(REPLIES[name]):
            with contextlib.suppress(Refusal):
                assert look(Replying(**{name: reply}), Settings()).cluster


@pytest.mark.parametrize(
    ("reply", "read"),
    [("700\n", ("700", "")), ("You have\n12 jobs\n700;gpu\r\nBye\n", ("700", "gpu")), ("7 left", ("", ""))],
)
def test_the_id_is_found_among_a_sites_greetings(reply, read):
    assert submitted_as(reply) == read
