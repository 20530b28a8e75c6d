"""Finding a launch's containers by their labels, and telling from them how its jobs are."""

import os
from typing import Any

from wbsweep.targets.base import Job, JobState
from wbsweep.targets.docker.engine import Engine, explained
from wbsweep.targets.docker.note import Note

Listed = dict[str, Any]  # a container, as the engine lists it

_LAUNCH, _JOB, _LAUNCHER = "wbsweep.launch", "wbsweep.job", "wbsweep.launcher"


def labels(launch: str, job: str, live: bool) -> dict[str, str]:
    return {_LAUNCH: launch, _JOB: job} | ({_LAUNCHER: str(os.getpid())} if live else {})


def containers_by_job(engine: Engine, launch: str) -> dict[str, Listed]:
    with explained("list containers"):
        found = engine.api.containers(all=True, filters={"label": f"{_LAUNCH}={launch}"})
    return {container["Labels"][_JOB]: container for container in found}


def job_state(job: Job, container: Listed | None, note: Note, engine: Engine) -> JobState:
    if container is None:
        if end := note.end:
            return end
        if note.engine not in (None, engine.name):
            return JobState("unknown", f"it runs on another engine, {note.engine}")
        return JobState("ended", "its container is gone", failed=True) if job.id else JobState("absent")
    if is_abandoned(container):
        return JobState("ended", "its launcher died before starting it", failed=True)
    match container["State"]:
        case "created":
            return JobState("queued", "starting")
        case "running" | "paused":
            return JobState("running", container["Status"])
        case "exited" | "removing" | "dead":
            return note.end or JobState("ended", "its container was killed", failed=True)
    return JobState("unknown", container["State"])


def is_abandoned(container: Listed) -> bool:
    if container["State"] != "created":
        return False
    try:
        os.kill(int(container["Labels"][_LAUNCHER]), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
