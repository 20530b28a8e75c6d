"""Calling sbatch: what it must not see, and what it answers."""

import re
from collections.abc import Sequence
from shlex import join

# Slurm keeps the environment of sbatch, so these travel in the owner-only file. One too many does no
# harm, unless sbatch reads it, as it does SBATCH_WCKEY. The W&B key travels only if the launch uses it.
_LIST_SECRETS = """\
for name in $(compgen -e); do
  [[ $name == SBATCH_* || $name == WANDB_API_KEY ]] && continue
  [[ ${name^^} =~ TOKEN|SECRET|PASSW|CREDENTIAL|KEY || ${!name} =~ ://[^/@]+@ ]] && echo "$name"
done
"""
_FORGET_OUTER_JOB = (
    'for name in "${!SLURM_@}"; do [[ $name =~ ^SLURM_(CONF|(CLUSTERS|JWT|HINT)$) ]] || unset "$name"; done'
)


def list_withheld(secrets: Sequence[str]) -> str:
    """A script that names the variables which jobs would inherit, but must not get through Slurm."""
    return f'{_LIST_SECRETS}for name in {join(secrets)}; do [ -z "${{!name}}" ] || echo "$name"; done'


def export_withheld(names: Sequence[str]) -> str:
    """A script that prints them as one that sets them."""
    return f"""for name in {join(names)}; do printf 'export %s=%q\\n' "$name" "${{!name}}"; done"""


def before_sbatch(withheld: Sequence[str]) -> str:
    """Lines that keep secrets from sbatch, and the variables of a job that the launcher itself runs in."""
    return f"unset WANDB_API_KEY CUDA_VISIBLE_DEVICES {join(withheld)}\n{_FORGET_OUTER_JOB}\n"


def submitted_as(reply: str) -> tuple[str, str]:
    """The id and the cluster that `sbatch --parsable` names, or empty texts. A site may add a greeting."""
    found: list[tuple[str, str]] = re.findall(r"^([0-9]+)(?:;(\S+))?\s*$", reply, re.MULTILINE)
    return found[-1] if found else ("", "")
