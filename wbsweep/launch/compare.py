"""What changed between two launches, or sweep files. Values are compared, never text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from wbsweep.agent.points import Params, flatten, point_id
from wbsweep.config.defaults_file import settings_from_data
from wbsweep.config.settings import Settings
from wbsweep.config.space import seeded_parameters, trial_count
from wbsweep.config.sweep import Parameter, Sweep
from wbsweep.config.sweep_file import apply_settings, parse_sweep
from wbsweep.history.record import Record
from wbsweep.history.results_file import Environment, versions_in
from wbsweep.launch.diff import UNSET, Change, CodeChange, Diff
from wbsweep.snapshot.paths import within
from wbsweep.snapshot.repository import Commit, changes_between
from wbsweep.store.code import Code

# These settings change nothing that runs, or show as a change of the code or the sweep.
LEFT_OUT = {"countdown", "git.commit", "only_committed", "program", "count", "entity", "project"}


@dataclass(frozen=True)
class Side:
    """What is None or empty on either side is not compared: a sweep file has no settings and no code."""

    label: str
    sweep: Sweep
    settings: dict[str, Any] | None = None
    code: Code | None = None
    image: str | None = None
    environments: Sequence[Environment] = ()
    points: Sequence[Params] = ()  # when only these points of the sweep run
    seed_drawn: bool = False

    @property
    def trials(self) -> int | None:
        return len(self.points) or trial_count(self.sweep)


def side_of(record: Record, environments: Sequence[Environment] = ()) -> Side:
    sweep = parse_sweep(record.sweep_text, record.sweep_file)
    sweep = apply_settings(sweep, settings_from_data(record.settings))
    code, image, points = record.code, record.image, record.points
    return Side(record.id, sweep, record.settings, code, image, environments, points, record.seed_drawn)


def compare(root: Path, before: Side, after: Side) -> Diff:
    return Diff(
        before=before.label,
        after=after.label,
        trials=(before.trials, after.trials),
        parameters=tuple(_changes(_parameters(before), _parameters(after))),
        sweep=tuple(_search_changes(before, after)),
        settings=tuple(_setting_changes(before, after)),
        code=_code_change(root, before, after),
        environment=tuple(_environment_changes(before, after)),
    )


class _Choices(list[Any]):
    """Values whose order means nothing."""


def _changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[Change]:
    for name in {**after, **before}:
        old, new = before.get(name, UNSET), after.get(name, UNSET)
        if isinstance(old, _Choices) and isinstance(new, _Choices):
            added, removed = _missing(new, old), _missing(old, new)
            if len(old) == len(new) == 1 and added:
                yield Change(name, old[0], new[0])
            elif added or removed:
                yield Change(name, list(old), list(new), added, removed)
        elif old is UNSET or new is UNSET or _identity(old) != _identity(new):
            yield Change(name, _plain(old), _plain(new))


def _plain(value: Any) -> Any:
    if isinstance(value, _Choices):
        return value[0] if len(value) == 1 else list(value)
    return value


def _identity(value: Any) -> str:
    return point_id({"value": value})


def _missing(values: Iterable[Any], among: Iterable[Any]) -> tuple[Any, ...]:
    known = set(map(_identity, among))
    return tuple(value for value in values if _identity(value) not in known)


def _parameters(side: Side) -> dict[str, Any]:
    return {parameter.name: _described(parameter) for parameter in seeded_parameters(side.sweep)}


def _described(parameter: Parameter) -> Any:
    if parameter.probabilities:
        pairs = zip(parameter.values, parameter.probabilities, strict=True)
        return _Choices({"value": value, "probability": chance} for value, chance in pairs)
    if parameter.values:
        return _Choices(parameter.values)
    return {"distribution": parameter.distribution, **parameter.arguments}


def _search_changes(before: Side, after: Side) -> Iterator[Change]:
    for change in _changes(_search(before), _search(after)):
        # A launch records W&B's default for these only when it asks the server, which a dry run does not.
        left_open = change.name in ("entity", "project") and UNSET in (change.before, change.after)
        if not (left_open and after.code):
            yield change
    if bool(before.points) != bool(after.points):
        old, new = ("only the best" if side.points else "all" for side in (before, after))
        yield Change("points", old, new)
    else:
        yield from _changes({"points": _Choices(before.points)}, {"points": _Choices(after.points)})


def _search(side: Side) -> dict[str, Any]:
    sweep = side.sweep
    keys = {
        "method": sweep.method,
        "program": sweep.program,
        "command": list(sweep.command),
        "metric": sweep.metric and asdict(sweep.metric),
        "early_terminate": sweep.early_terminate and asdict(sweep.early_terminate),
        "run_cap": sweep.run_cap,
        "entity": sweep.entity,
        "project": sweep.project,
        "docker_image": sweep.image if side.settings is None else None,  # else it is a setting
    }
    return {
        **_as_typed(keys),
        **{f"variants.{name}": values for name, values in sweep.variants.items()},
        "exclude": _Choices(sweep.exclude),
    }


def _as_typed(data: dict[str, Any]) -> dict[str, Any]:
    """What is set, under dotted names. A typed `2` has been read as 2.0 where fractions are allowed."""
    given = ((name, value) for name, value in flatten(data) if value not in (None, {}))
    return {name: int(value) if type(value) is float and value % 1 == 0 else value for name, value in given}


def _setting_changes(before: Side, after: Side) -> Iterator[Change]:
    if before.settings is None or after.settings is None:
        yield from _changes(before.sweep.settings, after.sweep.settings)
        return
    both_grids = before.sweep.method == after.sweep.method == "grid"
    # A grid draws nothing, and two seeds that nobody chose are no edit.
    seed_is_noise = both_grids or (before.seed_drawn and after.seed_drawn)
    ignored = LEFT_OUT | {"seed"} if seed_is_noise else LEFT_OUT
    changes = _changes(_as_typed(before.settings), _as_typed(after.settings))
    yield from (change for change in changes if change.name not in ignored)


def _code_change(root: Path, old: Side, new: Side) -> CodeChange | None:
    before, after = old.code, new.code
    if before is None or after is None:
        return None
    if (before.fingerprint or before.commit) == (after.fingerprint or after.commit):
        return None
    found = changes_between(root, before.commit, after.commit)
    files = _code_among(found.files, root, (old, new)) if found else None
    if files == () and not (before.dirty_files or after.dirty_files):
        return None
    return CodeChange(
        before=before.commit,
        after=after.commit,
        commits=tuple(map(_commit_line, found.commits)) if found else None,
        files=files,
        dirty_before=before.dirty_files,
        dirty_after=after.dirty_files,
    )


def _code_among(paths: Sequence[str], root: Path, sides: Sequence[Side]) -> tuple[str, ...]:
    """Not the history, and not the sweep files, whose changes show as values."""
    folders = ((side.settings or {}).get("history_dir", Settings.history_dir) for side in sides)
    history = tuple(f"{inside}/" for folder in folders if (inside := within(root, folder)))
    sweep_files = {side.sweep.path for side in sides}
    return tuple(path for path in paths if not path.startswith(history) and path not in sweep_files)


def _commit_line(commit: Commit) -> str:
    return f"{'-' if commit.removed else '+'} {commit.hash} {commit.subject}"


def _environment_changes(before: Side, after: Side) -> Iterator[Change]:
    same_name = (before.settings or {}).get("image") == (after.settings or {}).get("image")
    if same_name and before.image and after.image and before.image != after.image:
        yield Change("image", before.image, after.image)  # the tag has moved
    if before.environments and after.environments:
        yield from _changes(_versions(before.environments), _versions(after.environments))


def _versions(environments: Sequence[Environment]) -> dict[str, str]:
    return {name: " and ".join(found) for name, found in versions_in(environments).items()}
