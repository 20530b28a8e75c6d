"""A point of the search: the parameters of one trial, and the id that their content gives it."""

from __future__ import annotations

import hashlib
import json
from typing import Any, Dict, Iterator

Params = Dict[str, Any]

_encode = json.JSONEncoder(sort_keys=True).encode


def point_id(params: Params, repeat: int = 0) -> str:
    """Equal points get equal ids; `repeat` tells apart the later draws of one point."""
    text = _encode(_canonical(params)) + (f"#{repeat}" if repeat else "")
    return hashlib.blake2b(text.encode(), digest_size=6).hexdigest()


def flatten(params: Params, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each leaf under its dotted name."""
    for name, value in params.items():
        if isinstance(value, dict) and value:
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _canonical(value: Any) -> Any:
    # The W&B server hands 3e6 back as 3000000, and its engine counts the two as one value.
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, dict):
        return {str(key): _canonical(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    return value
