"""The defaults file as a JSON Schema, for editors. It allows the looser forms that the reader takes."""

from dataclasses import is_dataclass
from types import NoneType
from typing import Any, Literal, get_args, get_origin

import msgspec

from wbsweep.config.fields import Duration, bare_type, field_types, help_text, leaves, members
from wbsweep.config.other_names import OTHER_NAMES
from wbsweep.config.settings import Settings

Schema = dict[str, Any]


def defaults_schema() -> Schema:
    layer = _schema(Settings)
    for path, hint, default in leaves(Settings):
        _entry(layer, path)["description"] = help_text(hint, default)
    for old, new in OTHER_NAMES.items():
        *section, key = old.split(".")
        twin = _entry(layer, tuple(new.split(".")))
        _entry(layer, tuple(section))["properties"][key] = {**twin, "description": f"Another name for {new}."}
    extends = {
        **_schema(tuple[str, ...]),
        "description": "What this builds on: files, or in a profile, profiles.",
    }
    layer["properties"]["extends"] = extends
    profiles = {"description": "Named sets of settings, for --profile.", "additionalProperties": layer}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "wbsweep defaults file",
        **layer,
        "properties": {**layer["properties"], "profiles": {"type": ["object", "null"], **profiles}},
    }


def _entry(schema: Schema, path: tuple[str, ...]) -> Schema:
    return _entry(schema["properties"][path[0]], path[1:]) if path else schema


def _schema(hint: Any) -> Schema:
    kind = bare_type(hint)
    origin, arguments = get_origin(kind), get_args(kind)
    if is_dataclass(kind):
        properties = {name: _schema(field) for name, field in field_types(bare_type(hint)).items()}
        return {"type": ["object", "null"], "properties": properties, "additionalProperties": False}
    if origin is dict:
        return {"type": ["object", "null"], "additionalProperties": _schema(arguments[1])}
    if origin is tuple and arguments[-1] is ...:
        return {"anyOf": [{"type": "array", "items": _schema(arguments[0])}, _schema(arguments[0])]}
    if origin is Literal:
        return {"enum": [*dict.fromkeys([*arguments, *(str(choice).upper() for choice in arguments)]), None]}
    if kind is Duration:
        return {"type": ["number", "string", "null"], "minimum": 0, "pattern": f"^(?:{Duration.PATTERN})$"}
    if kind is str:
        return {"type": ["string", "number", "boolean", "null"]}
    exact = msgspec.json.schema(hint)
    return exact if NoneType in members(hint) or kind is Any else {"anyOf": [exact, {"type": "null"}]}
