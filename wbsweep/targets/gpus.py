"""The free GPUs of this machine, and reserving them against other launches, whoever makes them.

A reservation is a shared lock on one file for each GPU. The kernel drops it with the last process that
holds it, so the files themselves mean nothing and never need removing.
"""

import contextlib
import fcntl
import math
import os
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass

from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.targets.base import Finding
from wbsweep.targets.nvml import Gpu, visible_gpus

_USE_THE_CPU = "pass --num-gpus 0 to run on the CPU."
_TRIES = 5  # another launch locks a GPU for an instant just to see whether it is free


@dataclass(frozen=True)
class Reservation:
    """Held until `with` ends, and then for as long as a job holds it too.

    A process holds it by inheriting `descriptors`, and a container by a shared `flock` on `lock_files`.
    """

    devices: tuple[str, ...] = ()  # UUIDs
    descriptors: tuple[int, ...] = ()

    @property
    def lock_files(self) -> list[str]:
        return [lock_file(device) for device in self.devices]

    def __enter__(self) -> "Reservation":
        return self

    def __exit__(self, *_: object) -> None:
        for descriptor in self.descriptors:
            os.close(descriptor)


def available(settings: Settings, jobs: int, dry_run: bool) -> tuple[int, tuple[str, ...]]:
    """The GPUs for each of so many jobs, and notes for the preview."""
    each = _wanted(settings)
    if each == 0:
        return 0, ()
    try:
        gpus = visible_gpus()
        if not gpus and settings.num_gpus is None:
            return 0, ("No GPU was found, so trials run on the CPU.",)
        free = sum(not _is_loaded(gpu, settings) and not _is_reserved(gpu) for gpu in gpus)
        if free < each * jobs:
            raise _too_few(gpus, free, each * jobs, settings)
    except Refusal as refusal:
        if not dry_run:
            raise
        return each, (refusal.cause,)
    if spare := free - each * jobs:
        return each, (f"{_count(spare)} left free; --num-gpus gives each job more.",)
    return each, ()


def reserve(settings: Settings, count: int) -> Reservation:
    """So many GPUs for one job."""
    if count == 0:
        return Reservation()
    for _ in range(_TRIES):
        gpus = visible_gpus()
        locks = {}
        for gpu in gpus:
            if not _is_loaded(gpu, settings) and (descriptor := _lock(gpu)) is not None:
                locks[gpu.uuid] = descriptor
                if len(locks) == count:
                    return Reservation(tuple(locks), tuple(locks.values()))
        for descriptor in locks.values():
            os.close(descriptor)
        time.sleep(random.uniform(0, 0.2))
    raise _too_few(gpus, len(locks), count, settings)


def diagnose(settings: Settings) -> Finding:
    try:
        count, notes = available(settings, settings.num_machines, dry_run=False)
    except Refusal as refusal:
        return Finding("GPUs", False, refusal.cause, refusal.mend)
    return Finding("GPUs", True, " ".join(notes) or f"{count} for each job")


def trials_on_one_gpu(share: float) -> int:
    return math.floor(1 / share + 0.02)  # 0.334 is meant as a third


def lock_file(device: str) -> str:
    # Not under TMPDIR, which differs from user to user.
    return f"/tmp/wbsweep-{device}.lock"


def _wanted(settings: Settings) -> int:
    if settings.num_gpus is not None:
        return settings.num_gpus
    trials = settings.parallel or 1
    if settings.gpus_per_trial >= 1:
        return trials * math.ceil(settings.gpus_per_trial)
    return math.ceil(trials / trials_on_one_gpu(settings.gpus_per_trial))


def _is_loaded(gpu: Gpu, settings: Settings) -> bool:
    return gpu.load > settings.max_load or gpu.memory > settings.max_memory


def _is_reserved(gpu: Gpu) -> bool:
    if not os.path.lexists(lock_file(gpu.uuid)):
        return False
    if (descriptor := _lock(gpu)) is not None:
        os.close(descriptor)
    return descriptor is None


def _lock(gpu: Gpu) -> int | None:
    """A descriptor that holds the GPU, unless another does."""
    path = lock_file(gpu.uuid)
    try:
        # In /tmp, Linux refuses O_CREAT on a file of another user's, so creating is a step of its own.
        with contextlib.suppress(FileExistsError), open(path, "x") as file:
            os.fchmod(file.fileno(), 0o444)
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError as error:
        raise Refusal(
            f"Cannot reserve GPU {gpu.index}: {path}: {error.strerror}.",
            f"Let every user read that file, or {_USE_THE_CPU}",
        ) from error
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    fcntl.flock(descriptor, fcntl.LOCK_SH)  # so that a container can join in
    return descriptor


def _too_few(gpus: list[Gpu], free: int, needed: int, settings: Settings) -> Refusal:
    if not gpus:
        return Refusal(
            f"{_count(needed)} needed, but none was found.",
            f"Check `nvidia-smi` and CUDA_VISIBLE_DEVICES, or {_USE_THE_CPU}",
        )
    if len(gpus) < needed:
        return Refusal(
            f"{_count(needed)} needed, but only {_count(len(gpus))} visible.",
            "Ask for fewer jobs or GPUs, or let trials share a GPU with --gpus-per-trial 0.5.",
        )
    cause = f"{_count(needed)} needed, but only {_count(free)} free" if free else "All GPUs are busy"
    return Refusal(
        f"{cause}: {'; '.join(_why_busy(gpus, settings))}.",
        f"Wait, ask for fewer, raise --max-load or --max-memory, or {_USE_THE_CPU}",
    )


def _why_busy(gpus: list[Gpu], settings: Settings) -> Iterator[str]:
    for gpu in gpus:
        if _is_reserved(gpu):
            yield f"GPU {gpu.index} is held by another launch"
        elif _is_loaded(gpu, settings):
            yield f"GPU {gpu.index} has {gpu.load:.0%} load and {gpu.memory:.0%} of its memory in use"


def _count(gpus: int) -> str:
    return "1 GPU is" if gpus == 1 else f"{gpus} GPUs are"
