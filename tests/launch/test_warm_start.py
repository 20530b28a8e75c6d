"""A trial forked from a warm process behaves as one started cold."""

import os
import signal

import pytest

from tests.support.project import wait_for
from tests.support.trials import by_x, is_alive

OBSERVES = """
import atexit, ctypes, multiprocessing, random, threading
import numpy, helper

def square(n):
    return n * n

if __name__ == "__main__":
    def local(path):
        return path.replace(str(output.parent), "TRIAL")

    pools = [multiprocessing.get_context(kind).Pool(1) for kind in ("fork", "spawn")]
    unseeded = [random.random(), numpy.random.rand()]
    random.seed(1), numpy.random.seed(1)
    tell(
        "saw",
        unseeded=unseeded,
        same=dict(
            seeded=[random.random(), numpy.random.rand()],
            argv=list(map(local, sys.argv)), cwd=local(os.getcwd()),
            path=[local(entry) for entry in sys.path if "/imports-" not in entry],  # our import hook's
            file=local(__file__), helper=local(helper.__file__), spec=__spec__ and __spec__.name,
            trial=os.environ["WBSWEEP_TRIAL"], variables=sorted(os.environ), stdin=sys.stdin.read(),
            leaked=[hasattr(numpy, "leak"), os.getenv("LEAK")], leader=os.getpgrp() == os.getpid(),
            handlers=[repr(signal.getsignal(number)) for number in sorted(signal.valid_signals())],
            blocked=list(signal.pthread_sigmask(signal.SIG_BLOCK, [])),
            squares=[pool.map(square, [x]) for pool in pools],
            names=sorted(globals()),
        ),
    )
    [pool.terminate() for pool in pools]
    numpy.leak, os.environ["LEAK"] = square if x == 2 else True, "yes"
    never_closed = open(output / "unflushed", "w")
    never_closed.write("kept")
    libc = ctypes.CDLL(None)
    libc.fopen.restype = ctypes.c_void_p
    libc.fputs(b"kept", ctypes.c_void_p(libc.fopen(bytes(output / "unflushed in C"), b"w")))
    class Last:
        def __del__(self):
            os.write(1, b"finalizer\\n")
    last = x == 1 and Last()
    atexit.register(print, "exit handler")
    threading.Timer(0.2, print, ["thread"]).start()
    print("error", file=sys.stderr)
    if x == 2: sys.exit(5)
    if x == 3: raise KeyError(x)
    if x == 4: os.kill(os.getpid(), signal.SIGTERM)
"""


@pytest.mark.parametrize("program", [["${program}"], ["-m", "train"]], ids=["script", "module"])
def test_warm_and_cold_trials_agree(project, post, program):
    project.write({"src/helper.py": ""})
    project.grid([1, 2, 3, 4], post.script(OBSERVES), command=["${env}", "python", *program, "${args}"])
    outcomes = []
    for flags in ([], ["--preload", "numpy", "numpy.random", "multiprocessing"]):
        launch = project.launch("--max-failures", 0, "--env", "PYTHONPATH=src", *flags, expect=1)
        status = project.status()
        folders = [project.trial_folder(launch, trial["id"]) for trial in status["trials"][:3]]
        outcomes.append(
            {
                "ends": [(trial["reason"], trial["detail"].partition("\n")[0]) for trial in status["trials"]],
                "logs": [(folder / "attempt-1.log").read_text().replace(launch, "") for folder in folders],
                "flushed": [
                    path.read_text() for folder in folders for path in folder.glob("output/unflushed*")
                ],
            }
        )
    cold, warm = post.told("saw")[:4], post.told("saw")[4:]
    assert [each["same"] for each in warm] == [each["same"] for each in cold]
    assert len({number for each in warm for number in each["unseeded"]}) == 8
    assert outcomes[1] == outcomes[0]
    assert outcomes[1]["flushed"] == ["kept"] * 6
    assert outcomes[1]["logs"][0] == "error\nthread\nexit handler\nfinalizer\n"


def test_modules_are_imported_once_for_each_slot(project, post, tmp_path):
    (tmp_path / "library.py").write_text(
        f"import os; print('noise'); open('{post.folder}/imports', 'a').write('x')"
    )
    project.grid(range(6), post.script("import library"))
    project.launch("--preload", "library", "--parallel", 2, "--env", f"PYTHONPATH={tmp_path}")
    assert (post.folder / "imports").read_text() == "xx"


def test_a_warm_trial_gets_signals_and_its_tree_is_ended(project, post):
    body = """
        child = subprocess.Popen(["sleep", "600"], start_new_session=True)
        signal.signal(signal.SIGTERM, lambda *_: (tell("saved"), sys.exit(0)))
        tell("ran", child=child.pid); wait()
    """
    project.grid([1], post.script(body))
    project.launch("--preload", "decimal", "--detach")
    [first] = post.wait_for("ran")
    project.run("stop")
    assert (by_x(project.status()), post.xs("saved"), is_alive(first["child"])) == (
        {1: "stopped"},
        [1],
        False,
    )
    project.run("resume", "--detach")
    second = post.wait_for("ran", 2)[1]
    os.kill(int(project.status()["jobs"][1]["id"]), signal.SIGKILL)
    wait_for(lambda: not is_alive(second["pid"]) and not is_alive(second["child"]))


def test_what_cannot_be_preloaded_is_refused_by_name(project, tmp_path):
    # Stands in for a library that makes a tensor on the GPU as it is imported.
    (tmp_path / "eager.py").write_text(
        "import sys, types; sys.modules['torch.cuda'] = types.SimpleNamespace(is_initialized=lambda: True)"
    )
    project.write({"own.py": ""})
    project.grid()
    path = f"PYTHONPATH={tmp_path}:{project.root}"
    for module, cause in [("eager", "starts CUDA"), ("own", "project's own code"), ("absent", "No module")]:
        shown = project.run(
            "-s", "sweep.yaml", "--preload", "decimal", module, "--env", path, expect=1
        ).stdout
        assert f"Cannot preload {module}" in shown
        assert cause in shown
        assert project.status()["counts"]["pending"] == 3
    project.grid(command=["torchrun", "${program}"])
    assert "cannot run `torchrun" in project.run("-s", "sweep.yaml", "--preload", "json", expect=2).stderr


def test_the_summary_names_slow_imports(project, post, tmp_path):
    (tmp_path / "slow_library.py").write_text("import time; time.sleep(1.5)")
    project.write({"model.py": "import slow_library"})
    project.grid(range(4), post.script("import model\nif x == 3: wait()"))
    project.launch("--env", f"PYTHONPATH={tmp_path}", "--detach")
    wait_for(lambda: "--preload slow_library" in project.run("status").stdout)
