"""The right to act as a launch's controller.

The lease is the controller's journal. Journals are numbered and created exclusively, and the newest one
holds. Nothing is ever removed, so there is no lock to go stale.
"""

import contextlib
import fcntl
import os
import re
import socket
import threading
import time
from collections.abc import Iterable, Iterator

from wbsweep.agent.journal import Event, Journal, LineReader

PREFIX = "controller-"
BEAT_S = 10
SILENCE_S = 40  # well below the time after which a starved agent leaves


class LeaseLost(Exception):
    """Another controller has taken over."""


class Lease:
    def __init__(self, folder: str, number: int) -> None:
        self._folder, self._number = folder, number
        self._journal = Journal(_journal_path(folder, number))

    def order(self, events: Iterable[Event]) -> None:
        if events := list(events):
            self.check()
            for event in events:
                self._journal.append(event)
            self._journal.flush()

    def check(self) -> None:
        if _newest(self._folder) != self._number:
            raise LeaseLost


@contextlib.contextmanager
def hold(folder: str) -> Iterator[Lease]:
    """Wait for the lease, and beat while it is held."""
    while True:
        number = _wait_for_vacancy(folder)
        with contextlib.suppress(FileExistsError):
            descriptor = os.open(_journal_path(folder, number), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
            break
    # Not a beat, or a controller that keeps dying as it starts would keep the agents waiting.
    first: Event = {"event": "lease"}
    # The lock only lets this host see our death at once. Some file systems have none.
    with contextlib.suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        first["locked_on"] = socket.gethostname()
    lease = Lease(folder, number)
    try:
        lease.order([first])
        threading.Thread(target=_beat, args=(lease,), daemon=True).start()
        yield lease
    finally:
        with contextlib.suppress(OSError, LeaseLost):
            lease.order([{"event": "release"}])


def _beat(lease: Lease) -> None:
    # In a thread, because loading scipy from a cold shared disk can outlast SILENCE_S.
    while True:
        time.sleep(BEAT_S)
        with contextlib.suppress(OSError, LeaseLost):
            lease.order([{"event": "beat"}])


def _wait_for_vacancy(folder: str) -> int:
    """The number of the next journal, once the newest one's writer has left, died or fallen silent."""
    number = _newest(folder)
    journal, heard, is_here = LineReader(_journal_path(folder, number)), time.monotonic(), False
    while number:
        for event in journal.read_new():
            if event.get("event") == "release":
                return number + 1
            heard = time.monotonic()
            is_here |= event.get("locked_on") == socket.gethostname()
        if time.monotonic() - heard > SILENCE_S or (is_here and _is_unlocked(journal.path)):
            break
        time.sleep(0.5 if is_here else 3)
    return number + 1


def _is_unlocked(path: str) -> bool:
    with open(path, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def _journal_path(folder: str, number: int) -> str:
    return f"{folder}/{PREFIX}{number:06}.jsonl"


def _newest(folder: str) -> int:
    matches = (re.fullmatch(rf"{PREFIX}(\d+)\.jsonl", name) for name in os.listdir(folder))
    return max((int(match[1]) for match in matches if match), default=0)
