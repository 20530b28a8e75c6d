"""Data that remembers where, and how, it was written."""

from dataclasses import dataclass, replace
from typing import Any

from wbsweep.config.faults import Faults
from wbsweep.config.scalars import Ambiguous


@dataclass(frozen=True)
class Node:
    value: Any  # a dict of nodes, a list of nodes, or a scalar
    place: str  # such as `sweep.yaml:12`; for an entry of a mapping, the line of its key
    text: str = ""  # a scalar as it was typed: 1.10, not 1.1
    anchored: bool = False  # it, or something in it, is there for aliases to use

    @classmethod
    def of(cls, data: Any, place: str) -> "Node":
        if isinstance(data, dict):
            return cls({str(key): cls.of(item, place) for key, item in data.items()}, place)
        if isinstance(data, list | tuple):
            return cls([cls.of(item, place) for item in data], place)
        return cls(data, place, str(data))

    @property
    def is_scalar(self) -> bool:
        return not isinstance(self.value, dict | list)

    def data(self, faults: Faults) -> Any:
        if isinstance(self.value, dict):
            return {key: item.data(faults) for key, item in self.value.items()}
        if isinstance(self.value, list):
            return [item.data(faults) for item in self.value]
        if isinstance(self.value, Ambiguous):
            mend = f'Write "{self.text}" in quotes for text, or else a plain decimal number.'
            faults.add(self.place, f"{self.text} is ambiguous: {self.value.why}.", mend)
            return self.text
        # The W&B server hands out 3e6 as 3000000, and scripts that read it with int() rely on that.
        if isinstance(self.value, float) and "e" in self.text.lower() and self.value.is_integer():
            return int(self.value) if abs(self.value) < 2**53 else self.value
        return self.value

    def entries(self, name: str, faults: Faults) -> dict[str, "Node"]:
        """A copy of the mapping that this must be. A key with nothing under it holds an empty one."""
        if isinstance(self.value, dict):
            return dict(self.value)
        if self.value is not None:
            mend = "Write each entry on a line of its own, as `key: value`, with a space and no dash."
            faults.add(self.place, f"{name} must be a mapping of keys to values.", mend)
        return {}

    def over(self, lower: "Node") -> "Node":
        """Mappings merge, key by key; anything else replaces what is below it."""
        if not isinstance(lower.value, dict):
            return self
        if not isinstance(self.value, dict):
            return lower if self.value is None else self
        merged = {
            k: node.over(lower.value[k]) if k in lower.value else node for k, node in self.value.items()
        }
        return replace(self, value={**lower.value, **merged})
