"""Warm starts: a runner imports the slow modules once, and each trial is a fork of it."""

from __future__ import annotations

import contextlib
import gc
import os
import sys
from importlib import import_module
from importlib.machinery import SourceFileLoader

from .import_hook import VARIABLE, Redirect
from .quick_exit import QuickExit

_RUNNERS_FOLDER = os.getcwd()


def preload(modules: list[str], checkouts: list[str]) -> str:
    """Returns why trials cannot be forked from here, if they cannot."""
    ours = Redirect(os.devnull, [os.path.realpath(checkout) for checkout in checkouts])
    quick_exit = QuickExit()
    # Every wandb.init imports it.
    for name in [*modules, *["yaml"] * ("wandb" in modules)]:
        known = set(sys.modules)
        try:
            import_module(name)
        except BaseException as error:
            return f"Cannot preload {name}: {error!r}. Name only libraries that the trials' Python has."
        for loaded in set(sys.modules) - known:
            file = getattr(sys.modules[loaded], "__dict__", {}).get("__file__")
            if isinstance(file, str) and os.path.isabs(file) and ours.moved(file) != file:
                return (
                    f"Cannot preload {name}: {loaded} is the project's own code. Name the libraries it uses."
                )
        if _has_started_cuda():
            return f"Cannot preload {name}: it starts CUDA on import, and CUDA does not survive a fork."
    quick_exit.spare_what_is_loaded()
    gc.freeze()  # or every trial's collections would walk, and so copy, all that was imported
    return ""


def become_trial(argv: list[str], env: dict[str, str]) -> None:
    """In the fork: what `python SCRIPT` or `python -m MODULE` does. The interpreter then exits as usual."""
    # Python has made PYTHONPATH absolute, but against the runner's folder.
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    moved = {os.path.normpath(os.path.join(_RUNNERS_FOLDER, each)): os.path.abspath(each) for each in entries}
    sys.path[:] = [moved.get(entry, entry) for entry in sys.path]
    os.environ.update(env)
    if VARIABLE in env:
        work, *checkouts = env[VARIABLE].split("\n")
        Redirect(work, checkouts).install()
    _seed_afresh()
    sys.orig_argv = argv
    words = argv[2:] if argv[1] == "-u" else argv[1:]
    try:
        if words[0] == "-m":
            _run_module(words[1], words[2:])
        else:
            _run_script(words[0], words[1:])
    except Exception as error:
        trace = error.__traceback__
        while trace and trace.tb_frame.f_globals is globals():
            trace = trace.tb_next
        sys.last_type, sys.last_value, sys.last_traceback = type(error), error.with_traceback(trace), trace
        sys.excepthook(type(error), error, trace)
        sys.exit(1)


def _run_module(module: str, arguments: list[str]) -> None:
    import runpy

    sys.argv[:] = ["-m", *arguments]
    sys.path.insert(0, os.getcwd())
    # What `python -m` itself calls. The public run_module would swap __main__ back before exit handlers run.
    runpy._run_module_as_main(module)  # type: ignore[attr-defined]


def _run_script(script: str, arguments: list[str]) -> None:
    path = os.path.join(os.getcwd(), script)
    sys.argv[:] = [script, *arguments]
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    loader = SourceFileLoader("__main__", path)
    main = vars(sys.modules["__main__"])
    main.update(__file__=path, __loader__=loader)
    if sys.version_info < (3, 15):
        main["__cached__"] = None
    exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), main)


def _seed_afresh() -> None:
    """Python's own `random` does this at every fork."""
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
    if torch := sys.modules.get("torch"):
        torch.default_generator.seed()  # CUDA's generators are seeded when CUDA starts


def _has_started_cuda() -> bool:
    torch_cuda = sys.modules.get("torch.cuda")
    if torch_cuda and torch_cuda.is_initialized():
        return True
    with contextlib.suppress(OSError):  # the driver opens this device in cuInit, whoever calls it
        return any(os.path.realpath(entry) == "/dev/nvidia-uvm" for entry in os.scandir("/proc/self/fd"))
    return False
