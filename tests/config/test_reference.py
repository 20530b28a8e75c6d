"""docs/settings.md is made from the dataclasses. To make it again: python tests/config/test_reference.py"""

from itertools import groupby
from pathlib import Path
from typing import Literal, get_args, get_origin

from wbsweep.cli.flags import spellings, titled_settings
from wbsweep.config.fields import Duration, bare_type, description, shown_default
from wbsweep.config.other_names import ONLY_ON_NGC, OTHER_NAMES

PAGE = Path(__file__).parents[2] / "docs" / "settings.md"
KINDS = {
    bool: "true or false",
    int: "whole number",
    float: "number",
    Duration: "time",
    tuple: "list",
    dict: "mapping",
}
INTRODUCTION = """\
# Settings

<!-- Made from wbsweep/config by `python tests/config/test_reference.py`. -->

Every key of the [defaults file](defaults-file.md), with its flag. A key such as `git.commit` is written as
`commit:` under `git:`. A time is a number of seconds, or text such as `90s`, `15m`, `2h30m` or `7d`.
"""


def row(*cells):
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def setting_row(name, hint, default):
    kind, value = bare_type(hint), shown_default(default)
    takes = KINDS.get(get_origin(kind) or kind, "text")
    if get_origin(kind) is Literal:
        takes = ", ".join(f"`{choice}`" for choice in get_args(kind))
    return row(f"`{name}`", f"`{spellings(name)[0]}`", takes, value and f"`{value}`", description(hint))


def reference():
    lines = [INTRODUCTION]
    for title, settings in groupby(titled_settings(), key=lambda setting: setting[0]):
        lines += [f"## {title}\n", row("key", "flag", "takes", "default", "meaning"), row(*["---"] * 5)]
        lines += [*(setting_row(*setting[1:]) for setting in settings), ""]
    lines += ["## Other names\n", "These work too, as keys and as flags.\n", row("name", "stands for")]
    lines.append(row("---", "---"))
    for old, new in OTHER_NAMES.items():
        lines.append(
            row(f"`{old}`", f"`{new}`" + (", when the target is `ngc`" if old in ONLY_ON_NGC else ""))
        )
    return "\n".join(lines) + "\n"


def test_the_reference_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run: python tests/config/test_reference.py"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
