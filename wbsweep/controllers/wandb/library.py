"""Runs the wandb library and its command in a process of their own.

They print, set variables, keep a service running and retry for minutes. None of that reaches the launcher.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from typing import Any

from wbsweep.controllers.wandb.account import Account
from wbsweep.errors import WbsweepError

# These would log in as someone else, keep wandb off the network, or tie it to a run.
NOT_PASSED_ON = ("API_KEY", "IDENTITY_TOKEN_FILE", "MODE", "SERVICE", "SILENT", "QUIET", "RUN_ID", "SWEEP_ID")
TIMEOUT_S = 60
# wandb's own retries go on for minutes. It would also ask again for a sweep that is slow to be created.
FEW_RETRIES = {"WANDB__GRAPHQL_RETRY_MAX": "1", "WANDB_HTTP_TIMEOUT": str(TIMEOUT_S)}


def call(account: Account, function: str, timeout_s: float = TIMEOUT_S, **arguments: Any) -> Any:
    """What this function of `calls` returns."""
    done = _python(account, ["wbsweep.controllers.wandb.calls", function], json.dumps(arguments), timeout_s)
    return json.loads(done.stdout.splitlines()[-1])


def command(account: Account, arguments: Sequence[str], timeout_s: float | None = TIMEOUT_S) -> str:
    """The messages of `wandb ARGUMENTS`."""
    return _python(account, ["wandb", *arguments], "", timeout_s).stderr


def _python(
    account: Account, module: Sequence[str], text: str, timeout_s: float | None
) -> subprocess.CompletedProcess[str]:
    dropped = {f"WANDB_{name}" for name in NOT_PASSED_ON}
    env = {name: value for name, value in os.environ.items() if name not in dropped}
    # In an empty folder, so that it neither imports the user's files nor leaves its own among them.
    with (
        tempfile.TemporaryDirectory(prefix="wbsweep-", ignore_cleanup_errors=True) as folder,
        subprocess.Popen(
            [sys.executable, "-m", *module],
            cwd=folder,
            env={**FEW_RETRIES, **env, **account.variables(), "WANDB_DIR": folder},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
        ) as process,
    ):
        try:
            output, messages = process.communicate(text, timeout_s)
        except subprocess.TimeoutExpired:
            raise WbsweepError(f"no answer in {timeout_s:.0f} s") from None
        finally:
            if process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
    messages = messages.replace(account.key, "***") if account.key else messages
    if process.returncode:
        lines = [line for line in messages.splitlines() if line.strip()] or ["wandb failed"]
        raise WbsweepError(lines[-1].removeprefix("wandb: ERROR ").removeprefix("Error: "))
    return subprocess.CompletedProcess(module, 0, output, messages)
