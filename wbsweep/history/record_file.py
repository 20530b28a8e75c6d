"""A record as YAML text that reads well in a code review.

PyYAML does this, not ruamel.yaml: its C loader is ten times as fast, and `history` may read thousands.
"""

import re
from pathlib import Path
from typing import Any

import msgspec
import yaml

from wbsweep.errors import Refusal
from wbsweep.history.record import FORMAT_VERSION, Record

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# What a `|` block cannot hold: control characters, other kinds of line break, and a tab at its start.
_NOT_FOR_A_BLOCK = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]|\A\s*\t")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # A file name may not be valid UTF-8.
        return self.represent_str(text.encode(errors="backslashreplace").decode())

    def choose_scalar_style(self) -> str:
        # Left to itself, PyYAML squeezes a file into one quoted string as soon as a line ends in a space.
        assert isinstance(self.event, yaml.ScalarEvent)
        text = self.event.value
        if "\n" in text.strip() and not self.simple_key_context and not _NOT_FOR_A_BLOCK.search(text):
            return "|"
        style: str = super().choose_scalar_style()
        return '"' if style == "'" and self.analysis and self.analysis.multiline else style


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(tuple, _Dumper.represent_list)


def encode_record(record: Record) -> bytes:
    # A block cannot hold Windows line ends, and a sweep file means the same without them.
    data = msgspec.to_builtins(record) | {"sweep_text": record.sweep_text.replace("\r\n", "\n")}
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30).encode()


def read_record(path: Path) -> Record:
    try:
        data = yaml.load(path.read_bytes(), Loader=_Loader)
        check_format(data, path)
        record = msgspec.convert(data, Record)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise damaged(path, f"{line}{error.problem}") from error
    except (OSError, ValueError, yaml.YAMLError, msgspec.ValidationError) as error:
        raise damaged(path, str(error).partition("\n")[0]) from error
    if "batches" not in data:  # the last key
        raise damaged(path, "it is cut short")
    if record.id != path.stem:
        raise damaged(path, f"it holds the launch {record.id}")
    if record.time.tzinfo is None:
        raise damaged(path, "its time has no time zone")
    return record


def check_format(data: Any, path: Path) -> None:
    version = data.get("format") if isinstance(data, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise Refusal(
            f"{path} has format {version}, from a newer wbsweep; this one reads format {FORMAT_VERSION}.",
            "Upgrade wbsweep to open it.",
        )


def damaged(path: Path, problem: str) -> Refusal:
    return Refusal(f"{path} is damaged: {problem}.", "Restore it from git, or delete it.")
