"""What an unquoted YAML word means: what W&B makes of it, unless users would be surprised."""

import math
import re
from dataclasses import dataclass
from typing import Any

_WORDS = {
    spelling: meaning
    for words, meaning in [
        (("", "~", "null"), None),
        (("true", "yes", "on"), True),
        (("false", "no", "off"), False),
    ]
    for word in words
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9_]*|0x_*[0-9a-fA-F][0-9a-fA-F_]*|0b_*[01][01_]*)")
_FLOAT = re.compile(r"[-+]?([0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*|[0-9][0-9_]*(?=[eE]))([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_LEADING_ZERO = re.compile(r"[-+]?0[0-7_]+")
_BASE_60 = re.compile(r"[-+]?([1-9][0-9_]*(:[0-5]?[0-9])+|[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*)")
_LONGEST_NUMBER = 200


@dataclass(frozen=True)
class Ambiguous:
    """A word that W&B reads as a number that its writer hardly meant."""

    why: str


def meaning(word: str) -> Any:
    if word in _WORDS:
        return _WORDS[word]
    if len(word) > _LONGEST_NUMBER:
        return word
    digits = word.replace("_", "")
    if _INTEGER.fullmatch(word):
        return int(digits, 0)
    if _FLOAT.fullmatch(word):
        return float(digits) if math.isfinite(float(digits)) else Ambiguous("W&B would read it as infinity")
    if _NOT_FINITE.fullmatch(word):
        return float(word.replace(".", ""))
    if _LEADING_ZERO.fullmatch(word):
        return Ambiguous(f"W&B would read it as octal, which makes it {int(digits, 8)}")
    if _BASE_60.fullmatch(word):
        return Ambiguous("W&B would read it as a number in base 60, where 1:30 is 90")
    return word
