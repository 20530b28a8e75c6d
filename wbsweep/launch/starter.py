"""Starter files for a user's repository."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from wbsweep.errors import Refusal
from wbsweep.snapshot.git import Git

SWEEP = """\
# What to search: W&B's sweep format. `wbsweep check -s sweep.yaml` shows the trials and their commands.
program: {program}  # from the repository's root; it gets --lr=0.001 --batch_size=32
# command: [python, "${{program}}", "${{args_argparse}}"]  # for store_true flags; for Hydra, ${{args_hydra}}
method: grid  # or random, or bayes
metric:
  name: loss  # from wandb.log, or from lines such as {{"loss": 0.3}} appended to $WBSWEEP_METRICS
  goal: minimize
parameters:
  lr:
    values: [1e-3, 1e-2]
    # With random or bayes: {{distribution: log_uniform_values, min: 1e-5, max: 1e-1}}
  batch_size:
    values: [32, 64]
"""
DEFAULTS = """\
# Where and how to run. Every key is optional, and is a flag too: see `wbsweep launch --help`.
target: local  # or docker, slurm, ngc, kubernetes
# image: pytorch/pytorch:latest
# num_gpus: 1  # for each job
# retries: 1

# Trials see only committed files, and the ignored paths listed here, which they all share.
{link}

# env:
#   OMP_NUM_THREADS: 4
# secrets: [HF_TOKEN]  # names of variables to pass on; never kept or shown

# profiles:  # chosen with --profile cluster
#   cluster:
#     target: slurm
#     num_machines: 4
#     setup:
#       - source ~/venv/bin/activate
"""
_DATA = re.compile(r"(.*[_.-])?(data|data_?sets?|corpus|corpora|pretrained)([_.-].*)?", re.IGNORECASE)
_PROGRAMS = ("train.py", "main.py", "run.py")


def write_starters(root: Path) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether it is new. One that exists is left as it is."""
    git = Git(root)
    links = [f"\n  - {_quoted(folder)}" for folder in _data_folders(git)]
    texts = {
        "sweep.yaml": SWEEP.format(program=_quoted(_likely_program(git))),
        "train.yaml": DEFAULTS.format(link="link:" + "".join(links) if links else "# link: [data/]"),
    }
    for name, text in texts.items():
        # A file of that name at the root would be found first, and hide the starter.
        path = root / name if (root / name).exists() else root / "configurations" / name
        yield path, _create(path, text)


def _create(path: Path, text: str) -> bool:
    if path.exists() or path.is_symlink():
        return False
    try:
        path.parent.mkdir(exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise Refusal(f"Cannot write {path}: {error.strerror}.", "Check the folder and its rights.") from None
    return True


def _data_folders(git: Git) -> list[str]:
    """Told by their names: to link a folder of outputs would have trials write over each other's files."""
    found: set[str] = set()
    for item in git.items("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"):
        path = Path(item)
        if item.isprintable() and not any(part.startswith((".", "__")) for part in path.parts):
            named = [
                f for f in (path, *path.parents) if _DATA.fullmatch(f.name) and (git.folder / f).is_dir()
            ]
            found.update(f"{outermost}/" for outermost in named[-1:])
    return sorted(found)


def _likely_program(git: Git) -> str:
    scripts = [path for path in git.items("ls-files", "-z", "*.py") if Path(path).name in _PROGRAMS]
    return min(
        scripts, key=lambda path: (_PROGRAMS.index(Path(path).name), path.count("/")), default="train.py"
    )


def _quoted(path: str) -> str:
    return path if re.fullmatch(r"[\w./-]+", path) else json.dumps(path, ensure_ascii=False)
