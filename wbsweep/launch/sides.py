"""The two things that `diff` compares, from the names that were given."""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

from wbsweep.config.defaults_file import find_file, settings_from_data
from wbsweep.config.sweep import Sweep
from wbsweep.config.sweep_file import apply_settings, parse_sweep, read_sweep
from wbsweep.errors import Refusal
from wbsweep.history.folder import INDEX, is_record_name
from wbsweep.launch.compare import Side, side_of
from wbsweep.launch.handle import Launch
from wbsweep.launch.kept_results import environments_of
from wbsweep.launch.locate import Workspace


def find_sides(names: Sequence[str], workspace: Callable[[], Workspace]) -> tuple[Side, Side]:
    """The older first. Two files need no workspace, and so no repository."""
    named = [_open(name, workspace) for name in names]
    before, after = named if len(named) == 2 else _completed(named, workspace())
    if isinstance(before, Launch) and isinstance(after, Launch):
        return side_of(before.record, environments_of(before)), side_of(after.record, environments_of(after))
    return _as_written(before), _as_written(after)


def _open(name: str, workspace: Callable[[], Workspace]) -> Launch | Sweep:
    path = Path(name)
    if is_record_name(path.name) and path.with_name(INDEX).exists():
        return workspace().open(path.stem)
    if path.is_file() or path.suffix in (".yaml", ".yml") or "/" in name:
        return read_sweep(find_file(name))
    return workspace().open(name)


def _completed(named: list[Launch | Sweep], workspace: Workspace) -> list[Launch | Sweep]:
    history = workspace.history
    given = named[0] if named else None
    name = given.record.name if isinstance(given, Launch) else given.name if given else None
    ids = [*(history.named(name) if name else ()), *history.ids()]  # those of the same sweep come first
    if isinstance(given, Launch):
        ids = [id for id in ids if id != given.id]
    others = itertools.islice(history.records(ids), 2 - len(named))
    launches = [Launch(workspace.root, history, record) for record in others]
    if len(named) + len(launches) < 2:
        raise Refusal("There are not two launches to compare yet.", "Name two sweep files, or launch again.")
    if isinstance(given, Sweep):
        return [*launches, given]
    return [*sorted([*launches, *filter(None, [given])], key=lambda launch: launch.record.time)]


def _as_written(source: Launch | Sweep) -> Side:
    """Beside a file, a launch stands for its sweep file alone: its flags would look like edits."""
    if isinstance(source, Launch):
        label, sweep = source.id, parse_sweep(source.record.sweep_text, source.record.sweep_file)
    else:
        label, sweep = source.path, source
    own = {name: value for name, value in sweep.settings.items() if name != "profile"}
    return Side(label, apply_settings(sweep, settings_from_data(own)))
