"""Carrying out a prepared launch. Each step yields a line that says what is happening."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

import msgspec

from wbsweep.agent.layout import FORMAT_VERSION
from wbsweep.config.space import fixed_values, swept
from wbsweep.launch.job_script import job_script
from wbsweep.launch.jobs import make_batch
from wbsweep.launch.locate import note_made_here
from wbsweep.launch.prepare import Prepared
from wbsweep.launch.reuse import reuse_events, reuse_key
from wbsweep.launch.submit import submit
from wbsweep.snapshot.archive import archive
from wbsweep.store.files import make_ignored_folder


def execute(prepared: Prepared) -> Iterator[str]:
    launch, target = prepared.launch, prepared.jobs.target
    settings, folder = launch.settings, launch.folder
    yield from target.provision()
    make_ignored_folder(folder.runs_dir)
    code = archive(launch.root, prepared.pin, folder.runs_dir, settings)
    target.check_snapshot(code)
    launch.record = replace(launch.record, code=code, image=target.pinned_image())
    launch.record = replace(
        launch.record,
        time=datetime.now().astimezone(),  # the countdown, or a campaign's earlier sweeps, took a while
        reuse_key=reuse_key(launch),
        diff=tuple(prepared.diff.lines()) if prepared.diff else (),
    )
    reused: dict[str, list[str]] = {}
    for trial in prepared.reused.values():
        reused.setdefault(trial.origin or "", []).append(trial.id)
    python = prepared.jobs.placement.python if launch.record.target == "local" else None
    launch.manifest = replace(
        launch.manifest, python=python, archive_sha256=code.archive_sha256, reused=reused
    )
    patch = {folder.paths.patch: prepared.pin.patch} if prepared.pin.patch else {}
    folder.write({**patch, folder.paths.manifest: msgspec.json.encode(launch.manifest)})
    policy = {"format": FORMAT_VERSION, "retries": settings.retries, "max_restarts": settings.max_restarts}
    folder.order([{"event": "launch", **policy}, *reuse_events(prepared.reused), *prepared.plan])
    launch.update()
    launch.history.add(launch.record, list(swept(launch.sweep)), fixed_values(launch.sweep))
    note_made_here(launch)
    yield f"Recorded {launch.id}."
    yield from submit(launch, prepared.jobs, smoke_test=settings.smoke_test)


def submissions(prepared: Prepared) -> list[str]:
    """What `execute` would submit, then the script that each job would run."""
    jobs = prepared.jobs
    if not jobs.needs.jobs:
        return []
    batch = make_batch(prepared.launch, jobs, jobs.needs.jobs)
    if not batch.code.clone_url:
        batch = replace(batch, code=replace(batch.code, archive_sha256="SHA256"))
    return [*jobs.target.render(batch), job_script(jobs.target, batch, jobs.agent.path)]
