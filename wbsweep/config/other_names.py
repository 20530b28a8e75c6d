"""The keys of the launcher script that wbsweep replaces. They are accepted in files and as flags."""

from dataclasses import replace

from wbsweep.config.faults import Faults
from wbsweep.config.nodes import Node

OTHER_NAMES = {
    "experiment_commandline": "job_template",
    "image_source_code_dir": "source_dir",
    "sweep_history_dir": "history_dir",
    "ignore_uncommited_dirs": "git.ignore_uncommitted",
    "git.commit_archive_dir": "git.archive_dir",
    "docker.run_cmd_docker": "docker.submit",
    "docker.prefix_agent_commandline_docker": "docker.setup",
    "ngc.run_cmd_ngc": "ngc.submit",
    "ngc.prefix_agent_commandline_ngc": "ngc.setup",
    "ngc.ngc_instance": "ngc.instance",
    "ngc.num_machines": "num_machines",
    "ngc.num_gpus": "num_gpus",
}
ONLY_ON_NGC = ("ngc.num_machines", "ngc.num_gpus")


def with_own_names(layer: Node, on_ngc: bool, faults: Faults) -> Node:
    for old, new in OTHER_NAMES.items():
        node = _at(layer, old.split("."))
        if node is None:
            continue
        layer = _without(layer, old.split("."))
        if node.value is None or (old in ONLY_ON_NGC and not on_ngc):
            continue
        if old not in ONLY_ON_NGC and (twin := _at(layer, new.split("."))):
            faults.add(node.place, f"`{old}` is another name for `{new}`, set at {twin.place}.", "Keep one.")
        if old == "ignore_uncommited_dirs" and node.is_scalar:
            node = Node.of([part.strip() for part in node.text.split(",") if part.strip()], node.place)
        for key in reversed(new.split(".")):
            node = Node({key: node}, node.place)
        layer = node.over(layer)
    return layer


def _at(node: Node, path: list[str]) -> Node | None:
    if not path:
        return node
    return (
        _at(node.value[path[0]], path[1:]) if isinstance(node.value, dict) and path[0] in node.value else None
    )


def _without(node: Node, path: list[str]) -> Node:
    entries = dict(node.value)
    child = entries.pop(path[0])
    return replace(node, value={**entries, path[0]: _without(child, path[1:])} if path[1:] else entries)
