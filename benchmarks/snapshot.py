"""From a commit to a job's folder: the archive and its verified unpacking, beside `git archive | tar x`."""

import os
import random
import tempfile
from pathlib import Path

from benchmarks.harness import Row, medians, run, scratch_project
from wbsweep.config.settings import Settings
from wbsweep.snapshot.archive import archive
from wbsweep.snapshot.fetch import fetch_lines
from wbsweep.snapshot.pin import pin


def source_files(count):
    """Runs of up to 200 lines from Python's own library, so that they compress as code does."""
    library = sorted(Path(os.__file__).parent.glob("*.py"))
    lines = [line for path in library for line in path.read_text("utf-8").splitlines(keepends=True)]
    draw = random.Random(0)
    files = {}
    for index in range(count):
        start = draw.randrange(len(lines))
        text = "".join(lines[start : start + draw.randrange(200)])
        files[f"part{index // 2000}/package{index // 40}/module{index}.py"] = f"# {index}\n{text}"
    return files


def rows(scale=1):
    count = max(1, round(20_000 * scale))
    with scratch_project() as project:
        project.git("config", "gc.auto", "0")  # or it packs in the background, while the clock runs
        project.commit(source_files(count))
        project.git("gc", "--quiet")
        pinned = pin(project.root, Settings(), own_files=[])
        unpacked = []

        def new_folder():
            return Path(tempfile.mkdtemp(dir=project.root.parent))

        def ours():
            runs = new_folder()  # so that no archive is reused
            code = archive(project.root, pinned, runs, Settings())
            unpacked.append(new_folder())
            run("sh", "-ec", "\n".join(["into=$1", *fetch_lines(code, str(runs), "")]), "sh", unpacked[-1])

        def theirs():
            unpacked.append(new_folder())
            run("sh", "-ec", 'git archive HEAD | tar x -C "$1"', "sh", unpacked[-1], cwd=project.root)

        seconds = medians(ours, theirs, repeats=5)
        for folder in unpacked[1:]:
            run("diff", "-r", unpacked[0], folder)
    return [Row(f"snapshot of {count:,} files", "`git archive \\| tar x`", *seconds, at_most=1.5)]
