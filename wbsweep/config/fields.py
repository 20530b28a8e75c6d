"""The types that settings are made of. Their limits and descriptions feed flags, docs and schema."""

from typing import Annotated

from msgspec import Meta

Positive = Annotated[int, Meta(ge=1)]
Count = Annotated[int, Meta(ge=0)]
Share = Annotated[float, Meta(ge=0, le=1)]


class Duration(float):
    """Seconds. Users write a number of seconds, or text such as `90s`, `15m`, `2h30m` or `7d`."""


def doc(description: str) -> Meta:
    return Meta(description=description)
