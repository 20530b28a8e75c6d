"""What the user must have on NGC: the workspace, the instance, the image, and a secret for jobs."""

import shlex
from collections.abc import Collection, Iterable
from pathlib import Path

from wbsweep.agent.macros import envvar_names
from wbsweep.config.sections.ngc import NgcSettings
from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.targets.ngc.client import Client, NgcError
from wbsweep.targets.ngc.replies import Ace, Secrets, WorkspaceInfo

_HOW_TO_GIVE = {"WANDB_API_KEY": "YOUR_WANDB_KEY"}  # it is rarely in the shell
_NO_ACCOUNT = "Or pass --wandb-key none to run with no W&B account."
_NO_SECRET = "A value that is no secret may stand under `env` instead."


def travelling(settings: Settings, variables: Iterable[str], secrets: Collection[str]) -> list[str]:
    """Those that jobs must get from the NGC secret. Any other way would show their values to the team."""
    given = {name for name, value in settings.env.items() if not envvar_names([value])}
    return [name for name in variables if name in secrets or not (name.startswith("WANDB_") or name in given)]


def check_workspace(client: Client, settings: NgcSettings) -> str:
    """Returns its ACE."""
    name = settings.workspace or ""
    try:
        ace = client.ask(WorkspaceInfo, "workspace", "info", name).ace_name
        if not settings.ace:  # the client then compares it with the ACE of its configuration
            any_file = Path(__file__)
            client.call(
                "workspace", "upload", name, "--dry-run", "--source", any_file.name, cwd=any_file.parent
            )
    except NgcError as error:
        if error.is_not_found:
            create = shlex.join(["ngc", "workspace", "create", "--name", name, *client.scope])
            raise Refusal(
                f"NGC has no workspace {name}.", f"Mend `ngc.workspace`, or run: {create}"
            ) from None
        raise Refusal(
            error.cause, "Log in with `ngc config set`; check `ngc.org`, `ngc.team` and `ngc.ace`."
        ) from None
    if settings.ace and settings.ace.lower() != ace.lower():
        raise Refusal(f"The workspace {name} is on the ACE {ace}, not on {settings.ace}.", "Mend `ngc.ace`.")
    return ace


def check_instance(client: Client, settings: NgcSettings, ace: str, instance: str) -> None:
    try:
        found = client.ask(Ace, "ace", "info", ace)
    except NgcError as error:
        raise Refusal(error.cause, "Check `ngc.ace`; `ngc ace list` shows yours.") from None
    kinds = {each.name: each.type for each in found.instances}
    if kinds and instance not in kinds:
        raise Refusal(
            f"The ACE {ace} has no instance {instance}.",
            f"Choose `ngc.instance` and `num_gpus` from: {', '.join(kinds)}.",
        )
    if kinds.get(instance) == "MIG" and settings.preempt not in (None, "RUNONCE"):
        raise Refusal(f"{instance} is a MIG instance, whose jobs run only once.", "Leave out `ngc.preempt`.")
    longest = found.max_runtime_seconds
    if longest and (settings.total_runtime or 0) > longest:
        raise Refusal(f"The ACE {ace} lets a job run for {longest / 3600:g}h.", "Lower `ngc.total_runtime`.")


def check_image(client: Client, image: str) -> None:
    try:
        client.call("registry", "image", "info", image)
    except NgcError as error:
        if "/tags/" in error.cause:  # it has found the image, and lacks only details that no job needs
            return
        raise Refusal(
            f"NGC's registry has no image {image}." if error.is_not_found else error.cause,
            "Mend `image`; `ngc registry image list` shows those that you may use.",
        ) from None


def check_secret(client: Client, settings: NgcSettings, names: Collection[str]) -> None:
    """wbsweep does not make it, as the client takes the values only as arguments."""
    if not names:
        return
    name = settings.secret_name
    try:
        secrets = client.ask(Secrets, "user", "secret", "list").secrets
    except NgcError as error:
        raise Refusal(
            error.cause, "Jobs get their variables from an NGC secret, so you need access to those."
        ) from None
    secret = next((each for each in secrets if each.name == name), None)
    held = {pair.key for pair in secret.kv} if secret else set()
    words = ["ngc", "user", "secret", "update" if secret else "create", name, *client.scope]
    if missing := [each for each in names if each not in held]:
        pairs = " ".join(f'--pair "{each}:{_HOW_TO_GIVE.get(each, "$" + each)}"' for each in missing)
        raise Refusal(
            f"Jobs need {', '.join(missing)}, which the NGC secret `{name}` does not hold.",
            f"Run this once, or add the same on NGC's web page:\n"
            f"  {shlex.join(words if secret else [*words, '--desc', 'wbsweep'])} {pairs}\n"
            + (_NO_ACCOUNT if missing == ["WANDB_API_KEY"] else _NO_SECRET),
        )
    if secret and not secret.enabled:
        raise Refusal(f"The NGC secret `{name}` is disabled.", f"Run: {shlex.join([*words, '--enable'])}")
