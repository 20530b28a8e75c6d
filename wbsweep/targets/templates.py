"""Shell templates that users write, with placeholders such as {job_name}."""

import difflib
import re
import shlex
from collections.abc import Collection, Mapping

from wbsweep.errors import Refusal

# `${name}` is the shell's own, and `{{name}}` is a way to write `{name}`.
_PIECES = re.compile(
    r"""\{(?P<literal>\{\w+\})\}|(?<!\$)\{(?P<name>[A-Za-z_]\w*)\}|(?<!\S)\#|\\[^'"]|\\\\|.""", re.DOTALL
)


class Command(str):
    """Stands for a command, so it is not quoted."""


class Variable(str):
    """Stands for the value of the shell variable of this name."""


def placeholders(template: str) -> set[str]:
    return {piece["name"] for piece in _PIECES.finditer(template) if piece["name"]}


def check_template(
    setting: str, template: str, known: Collection[str], required: Collection[str] = ()
) -> None:
    used = placeholders(template)
    for name in sorted(used.difference(known)):
        near = difflib.get_close_matches(name, known, n=1)
        raise Refusal(
            f"`{setting}` has the unknown placeholder {{{name}}}.",
            f"Did you mean {{{near[0]}}}?"
            if near
            else f"It may use {_listed(known)}. Write {{{{{name}}}}} for the text {{{name}}}.",
        )
    if missing := set(required) - used:
        raise Refusal(f"`{setting}` lacks {_listed(missing)}.", "Add it where that step is to run.")


def fill(template: str, values: Mapping[str, str]) -> str:
    """Each value is escaped for where it stands: outside quotes, or inside single or double ones."""
    quote, escaped, parts = "", False, []
    for piece in _PIECES.finditer(template):
        text = piece["literal"] or piece[0]
        if piece["name"]:
            text = text if quote == "\n" else _escape(values[piece["name"]], quote)
        elif quote and text == quote and not escaped:
            quote = ""
        elif not quote and not escaped and text in ("'", '"', "#"):
            is_comment = text == "#" and not template[piece.start() - 1 : piece.start()].strip()
            quote = "\n" if is_comment else text.strip("#")  # a comment is closed by the end of its line
        escaped = text == "\\" and quote != "'"
        parts.append(text)
    return "".join(parts)


def _escape(value: str, quote: str) -> str:
    if isinstance(value, Variable):
        return {"": '"${%s}"', '"': "${%s}", "'": "'\"${%s}\"'"}[quote] % value
    if quote == '"':
        return re.sub(r'([\\"$`])', r"\\\1", value)
    if quote == "'":
        return value.replace("'", "'\\''")
    return value if isinstance(value, Command) else shlex.quote(value)


def _listed(names: Collection[str]) -> str:
    return " ".join(f"{{{name}}}" for name in sorted(names))
