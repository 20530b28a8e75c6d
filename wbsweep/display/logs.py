"""Streamed logs: coloured prefixes on a terminal, and no escape codes in a pipe."""

import os
import re
import sys
import zlib
from collections.abc import Iterable

from colorama import AnsiToWin32, Fore, Style

# Binary output must not upset the terminal.
_CONTROL_CODES = re.compile(r"[\x00-\x07\x0b\x0c\x0e-\x1a\x1c-\x1f]")
_COLOURS = (Fore.CYAN, Fore.GREEN, Fore.YELLOW, Fore.BLUE, Fore.MAGENTA)


def show_logs(pieces: Iterable[tuple[str, str]], with_prefix: bool) -> None:
    is_plain = not sys.stdout.isatty() or bool(os.environ.get("NO_COLOR"))
    stripping = AnsiToWin32(sys.stdout, strip=is_plain, convert=False)
    for label, text in pieces:
        if with_prefix:
            prefix = f"{label} | "
            if not is_plain:
                prefix = f"{_COLOURS[zlib.crc32(label.encode()) % len(_COLOURS)]}{prefix}{Style.RESET_ALL}"
            # Of a progress bar's many redrawings, the last is shown.
            lines = (line.rstrip("\r").rpartition("\r")[2] for line in text.removesuffix("\n").split("\n"))
            text = "".join(f"{prefix}{line}\n" for line in lines)
        text = _CONTROL_CODES.sub("", text) if sys.stdout.isatty() else text
        (stripping.write if "\x1b" in text else sys.stdout.write)(text)
        sys.stdout.flush()
