"""The types that settings are made of. Their limits and descriptions feed flags, docs and schema."""

import re
from collections.abc import Iterator
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from msgspec import Meta

Positive = Annotated[int, Meta(ge=1)]
Count = Annotated[int, Meta(ge=0)]
RunCap = Annotated[int, Meta(ge=1, le=10**18)]
Share = Annotated[float, Meta(ge=0, le=1)]

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_AMOUNT = r"\d{1,12}(?:\.\d+)?"


class Duration(float):
    """Seconds. Users write a number of seconds, or text such as `90s`, `15m`, `2h30m` or `7d`."""

    PATTERN = rf"{_AMOUNT}|(?:{_AMOUNT} ?[dhms] ?)+"

    @classmethod
    def parse(cls, text: str) -> "Duration":
        if not re.fullmatch(cls.PATTERN, text):
            raise ValueError("must be a length of time.", "Write seconds, or such as 90s, 15m, 2h30m or 7d.")
        parts = re.findall(rf"({_AMOUNT}) ?([dhms]?)", text)
        return cls(sum(float(amount) * _UNITS[unit or "s"] for amount, unit in parts))


def doc(description: str) -> Meta:
    return Meta(description=description)


def description(hint: Any) -> str:
    return "".join(getattr(note, "description", None) or "" for note in getattr(hint, "__metadata__", ()))


def members(hint: Any) -> tuple[Any, ...]:
    """The types that a value may have, without their annotations."""
    if get_origin(hint) is Annotated:
        return members(get_args(hint)[0])
    if get_origin(hint) in (Union, UnionType):
        return tuple(member for argument in get_args(hint) for member in members(argument))
    return (hint,)


def bare_type(hint: Any) -> Any:
    """The one type that a value has when it is set; None if it may have several."""
    first, *others = (member for member in members(hint) if member is not NoneType)
    return None if others else first


@cache
def field_types(cls: Any) -> dict[str, Any]:
    hints = get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in fields(cls)}


def leaves(cls: Any, section: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """The path, type and default of each setting, through all sections."""
    for field in fields(cls):
        hint, path = field_types(cls)[field.name], (*section, field.name)
        if is_dataclass(bare_type(hint)):
            yield from leaves(bare_type(hint), path)
        else:
            yield path, hint, field.default if field.default_factory is MISSING else field.default_factory()


def shown_default(value: Any) -> str:
    """As users would write it; nothing for a default that is unset or empty."""
    if isinstance(value, Duration):
        unit = next((unit for unit, seconds in _UNITS.items() if value and not value % seconds), "s")
        return f"{value / _UNITS[unit]:g}{unit}"
    if isinstance(value, float):
        return f"{value:g}"
    if isinstance(value, tuple):
        return " ".join(map(shown_default, value))
    return "" if value in (None, {}) else str(value).lower() if isinstance(value, bool) else str(value)


def help_text(hint: Any, default: Any) -> str:
    value = "" if default is False else shown_default(default)
    return description(hint) + (value and f" Default: {value}")
