"""A slot that runs W&B's own `wandb agent`. Its trials share one copy of the code, and are not journalled."""

from __future__ import annotations

import os
import re
from typing import Sequence

from .attempt import Context
from .control import Interruption
from .spec import STAGGER_S, GiveUp
from .supervisor import Supervisor
from .work_folder import Lender


class StockSlot:
    def __init__(self, context: Context, index: int, lender: Lender, supervisor: Supervisor) -> None:
        self._context, self._index, self._lender, self._supervisor = context, index, lender, supervisor

    def work(self) -> None:
        context, spec = self._context, self._context.spec
        paths = context.paths.trial(f"{context.board.agent}.{self._index}")
        os.makedirs(paths.root)
        self._lender.lend(paths.work)
        sweep = "{WANDB_ENTITY}/{WANDB_PROJECT}/{WANDB_SWEEP_ID}".format_map(context.environ)
        share = spec.trials_per_job and len(range(self._index, spec.trials_per_job, spec.parallel))
        count = ["--count", str(share)] if share else []
        if share == 0 or context.control.leaving.wait(self._index * STAGGER_S):
            return
        self._supervisor.start(
            [
                context.python,
                "-m",
                "wandb",
                "agent",
                *count,
                *_signal_flags(context.interpreter.packages),
                sweep,
            ],
            f"{paths.work}/{spec.workdir}",
            context.interpreter.import_env(paths.work),
            log=None,
        )
        exit = self._supervisor.wait(None)
        if exit and not exit.signalled and (exit.status or exit.error or exit.lost):
            raise GiveUp(
                f"`wandb agent` failed: {exit.error or f'exit status {exit.status}'}. See the job's log."
            )

    def interrupt(self, interruption: Interruption) -> None:
        self._supervisor.signal(interruption.signal, interruption.grace_s)


def _signal_flags(packages: Sequence[str]) -> list[str]:
    """Without it, `wandb agent` dies of a signal at once, and its trial has no time to save."""
    found = re.search(r"^wandb==(\d+)\.(\d+)", "\n".join(packages), re.MULTILINE)
    return ["--forward-signals"] if found and (int(found[1]), int(found[2])) >= (0, 24) else []
