"""The client's rules for a job, checked before anything is changed and without the service."""

import re
from collections.abc import Iterator

from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.targets.base import Needs

MAX_GPUS = 8
_RESERVED_PORT = 1729
_PATH = r"(/[\w.+@-]+)+/?"
_PORT = re.compile(
    r"(?:(?P<name>[A-Za-z][A-Za-z0-9]{0,9}):)?(?P<port>\d{1,5})(?:/(?P<protocol>TCP|UDP|HTTPS|GRPC))?"
)
_PORT_RULE = "[NAME:]PORT[/TCP|UDP|HTTPS|GRPC], with a name of up to 10 letters and digits"
_IMAGE = r"(nvcr\.io/)?[\w-]+(/[\w-]+)?/[\w.-]+(:[\w.-]+)?"
_NAME = r"[A-Za-z0-9][\w-]*"


def check_needs(needs: Needs) -> None:
    if needs.controller_process:
        raise Refusal(
            "This search needs the local controller's process, which cannot run on NGC.",
            "Use W&B's controller, or a finite grid or random search with no early stopping or time budget.",
        )
    if needs.links:
        raise Refusal(
            f"`link` names {', '.join(needs.links)} on this machine, which NGC jobs cannot see.",
            "Mount the data with `ngc.datasets`, and set `link: []` for this target.",
        )
    if "WANDB_IDENTITY_TOKEN_FILE" in needs.variables:
        raise Refusal("NGC jobs cannot read this machine's W&B identity token.", "Log in with an API key.")


def check_settings(settings: Settings, num_gpus: int, instance: str, job_name: str) -> None:
    if faults := list(_faults(settings, num_gpus, instance, job_name)):
        raise Refusal("\n".join(faults), "Mend that in the defaults file, or with its flag.")


def _faults(settings: Settings, num_gpus: int, instance: str, job_name: str) -> Iterator[str]:
    ngc = settings.ngc
    if not ngc.workspace:
        yield "`ngc.workspace` is not set. `ngc workspace create --name NAME` makes one."
    if not (settings.image or ngc.submit):
        yield "`image` is not set. NGC needs one, such as nvidia/pytorch:24.05-py3."
    if not 1 <= num_gpus <= MAX_GPUS:
        yield f"`num_gpus` is {num_gpus}, but an NGC job has 1 to {MAX_GPUS}."
    for key, values, pattern, rule in (
        ("image", [settings.image], _IMAGE, "ORG/[TEAM/]NAME[:TAG] in NGC's registry, with no digest"),
        ("ngc.org", [ngc.org], _NAME, "a name of letters, digits, - and _"),
        (
            "ngc.team",
            [ngc.team],
            r"[A-Za-z][\w-]+",
            "a name of letters, digits, - and _, with a letter first",
        ),
        ("ngc.ace", [ngc.ace], r"\w[\w.-]*", "a name of letters, digits and -._"),
        ("ngc.workspace", [ngc.workspace], r"\w[\w-]+", "a name or id alone; `ngc.mount` says where it goes"),
        ("ngc.mount", [ngc.mount], _PATH, "an absolute path with no spaces"),
        ("ngc.result", [ngc.result], _PATH, "an absolute path with no spaces"),
        ("ngc.instance", [instance], r"\w[\w.-]*", "a name such as dgx1v.32g.4.norm"),
        ("ngc.datasets", ngc.datasets, rf"\w[\w-]*:({_PATH}|no-mount)", "ID:/PATH"),
        ("ngc.secret_name", [ngc.secret_name], r"\w[\w.-]{1,62}", "2 to 63 letters, digits and -._"),
        (
            "ngc.job_name",
            [job_name],
            r"[A-Za-z0-9][\w., -]{1,127}",
            "2 to 128 letters, digits, spaces and -.,_ with a letter or digit first",
        ),
    ):
        for value in values:
            if value is not None and not re.fullmatch(pattern, value, re.ASCII):
                yield f"`{key}` gives {value!r}, but must be {rule}."
    places = [ngc.mount, ngc.result, *(dataset.partition(":")[2] for dataset in ngc.datasets)]
    for place in _repeated([place.rstrip("/") for place in places if place.startswith("/")]):
        yield f"`ngc.mount`, `ngc.result` and `ngc.datasets` put two things at {place}."
    if ngc.total_runtime is not None and ngc.total_runtime < 1:
        yield "`ngc.total_runtime` must be a second or more."
    yield from _port_faults(ngc.ports)


def _port_faults(ports: tuple[str, ...]) -> Iterator[str]:
    taken: list[str] = []
    for text in ports:
        port = _PORT.fullmatch(text)
        if not port:
            yield f"`ngc.ports` gives {text!r}, but must be {_PORT_RULE}."
        elif not 1 <= int(port["port"]) <= 65535 or int(port["port"]) == _RESERVED_PORT:
            yield f"`ngc.ports` gives {text!r}, but a port is 1 to 65535, and not {_RESERVED_PORT}."
        elif port["name"] and port["protocol"] not in ("TCP", "UDP"):
            yield f"`ngc.ports` gives {text!r}, but a port with a name must end in /TCP or /UDP."
        else:
            taken += filter(None, (port["name"], str(int(port["port"]))))
    for twice in _repeated(taken):
        yield f"`ngc.ports` gives {twice} twice."


def _repeated(values: list[str]) -> list[str]:
    return sorted({value for value in values if values.count(value) > 1})
