"""What is wrong with an input, gathered so that one refusal reports all of it."""

import re
from collections.abc import Iterable

from wbsweep.errors import Refusal

MAX_SHOWN = 30


class Faults:
    def __init__(self) -> None:
        self.found: list[tuple[str, str, str]] = []
        self.warnings: list[str] = []

    def add(self, place: str, cause: str, mend: str = "") -> None:
        self.found.append((place, cause, mend))

    def warn(self, place: str, cause: str, mend: str = "") -> None:
        self.warnings.append(f"{place}: {cause} {mend}".strip())

    def refuse_if_any(self) -> None:
        faults = sorted(dict.fromkeys(self.found), key=lambda fault: _file_and_line(fault[0]))
        if len(faults) == 1:
            place, cause, mend = faults[0]
            raise Refusal(f"{place}: {cause}", mend)
        if faults:
            lines = [f"{place}: {cause}\n    {mend}".strip() for place, cause, mend in faults[:MAX_SHOWN]]
            more = f", of which the first {MAX_SHOWN} are" if len(faults) > MAX_SHOWN else ""
            raise Refusal("\n".join([f"There are {len(faults)} faults{more}:", *lines]))


def _file_and_line(place: str) -> tuple[str, int]:
    file, _, line = place.rpartition(":")
    return (file, int(line)) if line.isdecimal() else (place, 0)


def nearest(name: str, known: Iterable[str]) -> str:
    """A question that offers the known name most like `name`, or nothing if none is like it."""
    from difflib import get_close_matches

    return "".join(f"Did you mean `{match}`?" for match in get_close_matches(name[:100], list(known), n=1))


def choose_from(name: str, known: Iterable[str]) -> str:
    names = list(known)
    return nearest(name, names) or f"Use one of: {', '.join(names)}."


def harmless(key: str) -> str:
    """As much of an unknown key as cannot be a secret, such as one in `wandb_key:abc` that lacks a space."""
    return re.sub(r"(?s)(?<=[:=\s]).+|(?=[\w-]*\d)[\w-]{20,}|[^\W_]{30,}", "...", key[:100])
