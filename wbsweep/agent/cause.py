"""Why an attempt failed, from its exit status and the end of its log."""

from __future__ import annotations

import os
import re
import signal

from .ledger import Reason
from .supervisor import Exit

_TAIL_BYTES = 16_384
_TAIL_LINES = 10
_ESCAPE_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_GPU_MEMORY = re.compile(
    r"(CUDA|HIP|MPS backend)( error:)? out of memory|(torch|cuda)\.OutOfMemoryError|CUDA_ERROR_OUT_OF_MEMORY"
    r"|CU(BLAS|DNN)_STATUS_ALLOC_FAILED|RESOURCE_EXHAUSTED: Out of memory|OOM when allocating tensor"
)
_HOST_MEMORY = re.compile(r"MemoryError|std::bad_alloc|DefaultCPUAllocator: can't allocate memory")


def explain(exit: Exit, log: str) -> tuple[Reason, str]:
    """The reason, and a headline followed by the lines that show it."""
    lines = last_lines(log)
    reason: Reason = "signal" if exit.status < 0 else "exit status"
    headline = f"killed by {_signal_name(-exit.status)}" if exit.status < 0 else f"exit status {exit.status}"
    # A launcher such as torchrun prints a long report of its own after the line that matters.
    gpu_lines = [line for line in lines if _GPU_MEMORY.search(line)]
    shown = lines[-_TAIL_LINES:]
    was_killed = exit.status in (-signal.SIGKILL, 128 + signal.SIGKILL) or any("Killed" in x for x in shown)
    if gpu_lines:
        reason = headline = "out of GPU memory"
        shown = shown if gpu_lines[-1] in shown else gpu_lines[-1:]
    elif (exit.out_of_memory and was_killed) or any(map(_HOST_MEMORY.search, shown)):
        reason = headline = "out of host memory"
    return reason, "\n".join([headline, *shown])


def last_lines(log: str) -> list[str]:
    """As a terminal would have left them, without the summary that W&B prints at exit."""
    try:
        with open(log, "rb") as file:
            start = file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
            lines = file.read().decode(errors="replace").split("\n")[bool(start) :]
    except OSError:
        return []
    lines = [_ESCAPE_CODES.sub("", line.rstrip().rpartition("\r")[2]) for line in lines]
    return [line for line in lines if line and (not line.startswith("wandb:") or "ERROR" in line)]


def _signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"
