"""The variables and the command that a trial gets."""

from __future__ import annotations

import json
import math
import os
import shutil
import socket

from .board import Claim
from .layout import LaunchPaths, TrialPaths
from .macros import MacroError, expand_command, expand_envvars, params_as_yaml, run_name
from .python_command import path_with
from .spec import GiveUp, JobSpec

# Set when the launcher itself runs inside a W&B run; they would make every trial a part of that run.
_INHERITED_RUN = ("WANDB_SERVICE", "WANDB_RUN_ID", "WANDB_SWEEP_ID", "WANDB_RESUME", "WANDB_NAME")


def job_environment(spec: JobSpec, paths: LaunchPaths, python: str) -> dict[str, str]:
    hidden = {*_INHERITED_RUN, *spec.hidden_env}
    environ = {
        "PYTHONUNBUFFERED": "1",
        "MASTER_ADDR": "127.0.0.1",
        "WANDB__TRANSACTION_LOG_FLUSH_INTERVAL": "1",  # or a run file lags, and a killed trial keeps nothing
        **{name: value for name, value in os.environ.items() if name not in hidden},
        "WBSWEEP_LAUNCH": spec.launch,
        "WBSWEEP_PYTHON": python,
        "WANDB_GIT_COMMIT": spec.commit,
        "GIT_CEILING_DIRECTORIES": paths.root,  # the checkout lies above, and has moved on
    }
    environ["PATH"] = path_with(python, environ)
    try:
        environ.update({name: expand_envvars(value, os.environ) for name, value in spec.env.items()})
    except MacroError as error:
        raise GiveUp(f"In `env`: {error}") from None
    if spec.wandb_sweep:
        environ["WANDB_SWEEP_ID"] = spec.wandb_sweep
    return environ


def slot_devices(spec: JobSpec, visible: str | None) -> list[dict[str, str]]:
    """For each slot, the variables that give it its share of the job's GPUs."""
    if not spec.num_gpus:
        return [{}] * spec.parallel
    devices = visible.split(",") if visible else [str(index) for index in range(spec.num_gpus)]
    each = min(math.ceil(spec.gpus_per_trial), len(devices))
    groups = [devices[start : start + each] for start in range(0, len(devices) - each + 1, each)]
    return [{"CUDA_VISIBLE_DEVICES": ",".join(groups[slot % len(groups)])} for slot in range(spec.parallel)]


def trial_variables(spec: JobSpec, claim: Claim, paths: TrialPaths) -> dict[str, str]:
    with open(paths.params_yaml, "wb", buffering=0) as file:
        file.write(params_as_yaml(claim.params).encode())
    port = free_port()
    variables = {
        "WBSWEEP_TRIAL": claim.trial.id,
        "WBSWEEP_ATTEMPT": str(claim.attempt),
        "WBSWEEP_OUTPUT_DIR": paths.output,
        "WBSWEEP_METRICS": paths.metrics,
        "WANDB_DIR": paths.root,
        "WANDB_RUN_ID": _run_id(spec, claim),
        "WANDB_SWEEP_PARAM_PATH": paths.params_yaml,
        "MASTER_PORT": port,
        "PET_MASTER_PORT": port,  # torchrun's name for it
    }
    if name := run_name(spec.run_name, claim.params, spec.swept):
        variables["WANDB_NAME"] = name
    if claim.attempt > 1:
        variables["WANDB_RESUME"] = "allow"
    return variables


def trial_command(
    spec: JobSpec, claim: Claim, paths: TrialPaths, python: str, environ: dict[str, str]
) -> list[str]:
    if "${args_json_file}" in spec.command:
        with open(paths.params_json, "w", encoding="utf-8") as file:
            json.dump(claim.params, file)
    argv = expand_command(
        spec.command,
        claim.params,
        program=spec.program,
        interpreter=python,
        json_file=paths.params_json,
        output_dir=paths.output,
        environ=environ,
    )
    if len(argv) > 1 and argv[0] == "/usr/bin/env" and "=" not in argv[1] and not argv[1].startswith("-"):
        del argv[0]  # it would only look on PATH, as the runner does
    if argv[:1] == ["python"] and not shutil.which("python", path=environ.get("PATH")):
        argv[0] = python  # many images have only python3
    elif argv[:1] == [spec.program] and "/" not in spec.program:
        argv[0] = f"./{spec.program}"  # the snapshot's, and not one on PATH
    return argv


def free_port() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def _run_id(spec: JobSpec, claim: Claim) -> str:
    if spec.wandb_sweep:
        return claim.trial.id
    # Another launch in the same W&B project may have the same point, and so the same trial id.
    run = f"{spec.launch.partition('_')[0]}-{claim.trial.id}"
    return f"{run}-{claim.trial.afresh_after}" if claim.trial.afresh_after else run
