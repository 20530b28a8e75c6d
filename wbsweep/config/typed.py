"""Nodes as the types that dataclasses declare. msgspec checks each value; this adds lines and near names.

No message shows a value, for any value may be a key on the wrong line.
"""

import math
import re
from dataclasses import MISSING, fields, is_dataclass
from types import NoneType
from typing import Any, Literal, get_args, get_origin

import msgspec

from wbsweep.config.faults import Faults, choose_from, harmless, nearest
from wbsweep.config.fields import Duration, bare_type, field_types, leaves, members
from wbsweep.config.nodes import Node
from wbsweep.config.scalars import Ambiguous, meaning

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def read_as(node: Node, hint: Any, name: str, faults: Faults, *, partial: bool = False) -> Any:
    """The value, or None after a fault. With `partial`, dataclasses are checked key by key and not built."""
    kind = bare_type(hint)
    origin, arguments = get_origin(kind), get_args(kind)
    if NoneType in members(hint) and node.value in (None, "None"):
        return None
    if is_dataclass(kind):
        return _dataclass(node, kind, name, faults, partial)
    if origin is dict:
        entries = node.entries(f"`{name}`", faults).items()
        return {  # null takes away an entry that a lower layer gave
            key: read_as(item, arguments[1], f"{name}.{harmless(key)}", faults, partial=partial)
            for key, item in entries
            if item.value is not None or arguments[1] is Any
        }
    if origin is tuple and arguments[-1] is ...:
        items = node.value if isinstance(node.value, list) else [node]
        given = (item for item in items if item.value is not None)
        return tuple(read_as(item, arguments[0], name, faults, partial=partial) for item in given)
    if kind is Any:
        return node.text if isinstance(node.value, Ambiguous) else node.data(faults)
    try:
        return _scalar(node, hint)
    except ValueError as error:
        faults.add(node.place, f"`{name}` {error.args[0]}", *error.args[1:])
        return None


def _scalar(node: Node, hint: Any) -> Any:
    kind = bare_type(hint)
    if kind is Duration:
        return Duration.parse(node.text)
    if get_origin(kind) is Literal:
        choices = {str(choice).lower(): choice for choice in get_args(kind)}
        if node.text.lower() not in choices:
            raise ValueError(f"must be one of: {', '.join(choices)}.", nearest(node.text.lower(), choices))
        return choices[node.text.lower()]
    takes_text = str in members(hint)
    value = meaning(node.value) if isinstance(node.value, str) and not takes_text else node.value
    if takes_text and node.is_scalar and type(value) not in members(hint):
        value = node.text  # a commit such as 1234e56 is no number
    elif isinstance(value, Ambiguous):
        raise ValueError(f"is ambiguous: {value.why}.", "Write a plain decimal number.")
    elif not node.is_scalar:
        value = node.data(Faults())
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError("must be a finite number.")
    try:
        return msgspec.convert(value, hint, strict=False)
    except msgspec.ValidationError as error:
        if limit := re.fullmatch(r"Expected `\w+` ((?:[<>]|matching|of length).*)", str(error)):
            raise ValueError(f"must be {_KINDS.get(kind, 'a value')} {limit[1]}.") from None
        wanted = " or ".join(
            _KINDS.get(member, "a list") for member in members(hint) if member is not NoneType
        )
        mend = "Quote text that holds `: ` or starts with { or [." if takes_text else ""
        raise ValueError(f"must be {wanted}.", mend) from None


def _dataclass(node: Node, cls: Any, name: str, faults: Faults, partial: bool) -> Any:
    types, prefix, before = field_types(cls), name and f"{name}.", len(faults.found)
    values = {}
    for key, item in node.entries(f"`{name}`", faults).items():
        if key not in types:
            faults.add(item.place, f"`{prefix}{harmless(key)}` is not a known key.", _meant(key, cls))
        elif item.value is not None or NoneType in members(types[key]):
            values[key] = read_as(item, types[key], prefix + key, faults, partial=partial)
    if partial or len(faults.found) > before:
        return None
    for field in fields(cls):
        if field.name not in values and field.default is MISSING and field.default_factory is MISSING:
            faults.add(node.place, f"`{name}` has no `{field.name}`.", f"Add `{field.name}:` under it.")
            return None
    try:
        return cls(**values)
    except ValueError as error:
        faults.add(node.place, str(error))
        return None


def _meant(key: str, cls: Any) -> str:
    *sections, last = key.replace("-", "_").split(".")
    for path, _, _ in leaves(cls):
        if len(path) > 1 and path[-1] == last and sections in ([], list(path[:-1])):
            return f"Did you mean `{last}`, indented under `{path[-2]}:`?"
    names = field_types(cls)
    return choose_from(key, names) if len(names) < 12 else nearest(key, names) or "See docs/settings.md."
