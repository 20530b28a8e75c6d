"""Where a trial's checkpoints and other outputs are."""

from wbsweep.launch.handle import Launch
from wbsweep.store.mirror import SharedDisk
from wbsweep.store.trial import Trial


def trial_folder(launch: Launch, trial: Trial) -> str | None:
    """That of the launch that ran it. None when it is gone, or was never within this clone's reach."""
    record = next(launch.history.records([trial.origin]), None) if trial.origin else launch.record
    if record is None:
        return None
    ran_it = Launch(launch.root, launch.history, record) if trial.origin else launch
    if not (ran_it.has_folder and ran_it.has_journals):
        return None
    folder = ran_it.folder
    path = folder.paths.trial(trial.id).root
    if not isinstance(folder.mirror, SharedDisk):
        return f"{path}, in the runs folder on {record.target}"
    return str(folder.runs_dir / path) if (folder.runs_dir / path).exists() else None
