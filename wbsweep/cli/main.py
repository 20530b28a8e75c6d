# PYTHON_ARGCOMPLETE_OK
"""The `wbsweep` command. Only the command that is run gets imported."""

import argparse
import atexit
import difflib
import errno
import gc
import os
import sys
from collections.abc import Collection
from importlib import import_module

import wbsweep
from wbsweep.errors import Refusal, WbsweepError

COMMANDS = {
    "launch": "preview a sweep, run it and record it (the default)",
    "check": "validate the files and show the trials and their commands",
    "status": "show where a launch stands",
    "logs": "show the logs of trials or jobs",
    "stop": "end a launch, or some of its jobs",
    "resume": "run what is not done",
    "add": "give a launch more jobs",
    "clean": "free the disk space of a launch",
    "history": "list the launches, or show one in full",
    "diff": "compare two launches or sweep files",
    "relaunch": "run a recorded launch again",
    "results": "rank the trials of one or more launches",
    "report": "write an HTML report",
    "sync": "upload a launch's offline runs to W&B",
    "init": "write starter files into this repository",
    "doctor": "check git, W&B and a target, and say how to mend them",
}
_OTHER_WORDS = {"run": "launch", "list": "history", "ls": "history", "cancel": "stop", "kill": "stop"}
EXIT_INTERRUPTED = 130
_EXAMPLES = """\
examples:
  wbsweep -s sweep.yaml
  wbsweep -s sweep.yaml -d train.yaml --target docker
  wbsweep -s sweep.yaml -d train.yaml --target slurm --profile gpu-short --num-machines 16

`wbsweep COMMAND --help` lists a command's flags."""


def main() -> int:
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(_parser(set(COMMANDS).intersection(os.environ["COMP_LINE"].split()), True))
    # Imports and journals make many objects and few cycles, and nothing needs collecting at exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    words = sys.argv[1:]
    debug = "--debug" in words
    try:
        args = parse([word for word in words if word != "--debug"])
        status: int = args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:  # as in `wbsweep logs | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if debug:
            raise
        print(f"wbsweep: {_message(error)}", file=sys.stderr)
        return error.exit_status if isinstance(error, WbsweepError) else 1
    return status


def _message(error: Exception) -> str:
    if isinstance(error, WbsweepError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        mend = "Make room there, or let yourself write to it, and run the command again."
        is_disk = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES)
        return ": ".join(map(str, filter(None, [error.filename, error.strerror]))) + f".\n{mend}" * is_disk
    return f"{error!r}\nThis is a fault of wbsweep's; --debug shows where."


def parse(words: list[str]) -> argparse.Namespace:
    words = _with_command(words)
    args, unknown = _parser(words[:1]).parse_known_args(words)
    if unknown:
        flag = unknown[0].partition("=")[0]
        near = difflib.get_close_matches(flag, args.flags, n=1, cutoff=0.75)
        mend = (
            f"Did you mean {near[0]}?"
            if near
            else f"`wbsweep {words[0]} --help` lists its flags; parameters go in the sweep file."
        )
        raise Refusal(f"`{words[0]}` does not take {flag}.", mend)
    return args


def _with_command(words: list[str]) -> list[str]:
    first = words[0] if words else "--help"
    if first in (*COMMANDS, "-h", "--help", "--version"):
        return words or [first]
    if words[2:3] and first in ("-d", "--defaults") and words[2] in COMMANDS:
        return [words[2], *words[:2], *words[3:]]
    if first.startswith("-"):
        return ["launch", *words]
    near = [_OTHER_WORDS[first]] if first in _OTHER_WORDS else difflib.get_close_matches(first, COMMANDS, n=1)
    mend = f"wbsweep {near[0]}" if near else f"wbsweep -s {first}" if "." in first else "wbsweep --help"
    raise Refusal(f"There is no command {first}.", f"Try `{mend}`.")


def _parser(loaded: Collection[str], completing: bool = False) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "wbsweep",
        description=wbsweep.__doc__,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"wbsweep {wbsweep.__version__}")
    parser.add_argument("--debug", action="store_true", help="show the traceback of an error")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=summary, usage=f"wbsweep {name} [options]", allow_abbrev=False
        )
        if name in loaded:
            module = import_module(f"wbsweep.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run, flags=list(command._option_string_actions))
            for action in command._get_positional_actions():
                word = action.metavar or action.dest.upper()
                command.usage = f"{command.usage} {word if action.nargs is None else f'[{word}]'}"
    if completing and not loaded:
        import_module("wbsweep.cli.launch").add_arguments(parser)
    return parser
