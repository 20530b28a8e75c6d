"""A condition on a parameter, as in `--where lr=0.01`."""

import json
import operator
import re
from dataclasses import dataclass
from typing import Any

from wbsweep.config.distributions import same_value
from wbsweep.config.scalars import meaning
from wbsweep.errors import Refusal

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CONDITION = re.compile(r"\s*([^=!<>]*[^=!<>\s])\s*(==?|!=|<=?|>=?)\s*(.*?)\s*", re.DOTALL)


@dataclass(frozen=True)
class Condition:
    name: str
    sign: str
    text: str
    value: Any  # what the text means in a sweep file

    @classmethod
    def parse(cls, written: str) -> "Condition":
        if not (parts := _CONDITION.fullmatch(written)):
            raise Refusal(f"--where {written} is not a condition.", "Write it like lr=0.01 or 'epochs>=10'.")
        name, sign, text = parts.groups()
        value = _value(text)
        if sign in _ORDERS and type(value) not in (int, float):
            raise Refusal(f"In --where {written}, {sign} needs a number after it.")
        return cls(name, sign, text, value)

    def holds_for(self, value: Any) -> bool:
        if self.sign in _ORDERS:
            return type(value) in (int, float) and _ORDERS[self.sign](value, self.value)
        # The shell has eaten any quotes, so `version=1.0` also finds the text "1.0".
        return (value == self.text or same_value(value, self.value)) != (self.sign == "!=")


def _value(text: str) -> Any:
    if text.startswith(("[", "{", '"', "'")):
        try:
            return json.loads(text.replace("'", '"'))
        except ValueError:
            return text
    meant = meaning(text)
    return meant if meant is None or isinstance(meant, int | float) else text
