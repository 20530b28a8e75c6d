"""The pause between the preview and the launch."""

import os
import select
import sys
import termios
import time
import tty

from wbsweep.display.console import Screen


def count_down(screen: Screen, seconds: float) -> None:
    """Any key ends it early. Without a terminal, or in the background of one, there is none."""
    if not (seconds and is_interactive()):
        return
    keyboard = sys.stdin.fileno()
    before = termios.tcgetattr(keyboard)
    deadline = time.monotonic() + seconds
    try:
        tty.setcbreak(keyboard)  # which also drops what was typed before the preview showed
        while (left := deadline - time.monotonic()) > 0:
            screen.file.write(f"\rLaunching in {left:2.0f} s. Any key starts now; Ctrl-C cancels. ")
            screen.file.flush()
            if select.select([keyboard], [], [], min(left, 1))[0]:
                break
    finally:
        termios.tcsetattr(keyboard, termios.TCSAFLUSH, before)
        screen.say()


def is_interactive() -> bool:
    try:
        return sys.stdin.isatty() and os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:  # a terminal, but not the one that controls this process
        return True
