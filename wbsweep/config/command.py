"""The `command` of a sweep file."""

import re

from wbsweep.agent.macros import ARGUMENT_MACROS, DEFAULT_COMMAND, ENVVAR
from wbsweep.config.faults import Faults, choose_from
from wbsweep.config.nodes import Node

_WHOLE_WORDS = (*ARGUMENT_MACROS, "${args_json_file}", "${env}", "${interpreter}", "${program}")
_MACRO = re.compile(r"\$\{[^{}]*\}")


def read_command(node: Node | None, faults: Faults) -> tuple[str, ...]:
    if node is None or node.value == []:
        return DEFAULT_COMMAND
    if not isinstance(node.value, list):
        faults.add(
            node.place, "`command` must be a list.", "Put each word on a line of its own, after a dash."
        )
        return DEFAULT_COMMAND
    return tuple(_word(item, faults) for item in node.value)


def _word(node: Node, faults: Faults) -> str:
    if not node.is_scalar:
        faults.add(node.place, "a word of `command` is a list or a mapping.", "Put it in quotes.")
    # W&B's agent spells true and null as Python does. Numbers stay as typed, so that 3.10 is not 3.1.
    word = str(node.value) if node.value is None or isinstance(node.value, bool) else node.text
    for macro in _MACRO.findall(word):
        if macro == "${output_dir}" or ENVVAR.fullmatch(macro):
            continue
        if macro == word and macro not in _WHOLE_WORDS:
            known = [*_WHOLE_WORDS, "${output_dir}", "${envvar:NAME}"]
            variable = re.fullmatch(r"\$\{(?:env:)?([A-Z_][A-Z0-9_]*)\}", macro)
            mend = (
                f"For a variable, write ${{envvar:{variable[1]}}}." if variable else choose_from(macro, known)
            )
            faults.add(node.place, f"{macro} is an unknown macro.", mend)
        elif macro != word and macro in _WHOLE_WORDS:
            # A shell may well have a variable called env or program of its own.
            report = faults.add if macro.startswith("${args") else faults.warn
            cause = f"{macro} stands inside a longer word, where it is not expanded."
            report(node.place, cause, "Give it a list item of its own.")
    return word
