"""What `library.call` runs: arguments come as JSON on standard input, and the result is the last line out."""

import contextlib
import io
import json
import os
import re
import sys
from collections.abc import Callable
from typing import Any

import wandb

RUNS_PER_PAGE = 500


def default_entity() -> str | None:
    return wandb.Api().default_entity


def create_sweep(config: dict[str, Any], entity: str, project: str) -> dict[str, Any]:
    # The address and the server's warnings are only ever printed.
    with contextlib.redirect_stdout(io.StringIO()) as said, contextlib.redirect_stderr(said):
        sweep = wandb.sweep(config, entity=entity, project=project)
    url = re.search(r"Sweep URL: (\S+)", said.getvalue())
    return {
        # wandb sets these two to the server's spelling.
        "path": f"{os.environ['WANDB_ENTITY']}/{os.environ['WANDB_PROJECT']}/{sweep}",
        "url": url[1] if url else "",
        "warnings": re.findall(r"Violation \d+\. (.+)", said.getvalue()),
    }


def runs(path: str) -> list[dict[str, Any]]:
    project, _, sweep = path.rpartition("/")
    found = wandb.Api().runs(project, filters={"sweep": sweep}, per_page=RUNS_PER_PAGE, lazy=False)
    return [
        {"id": run.id, "state": run.state, "params": run.config, "summary": run.summary_metrics}
        for run in found
    ]


if __name__ == "__main__":
    function: Callable[..., Any] = globals()[sys.argv[1]]
    try:
        print(json.dumps(function(**json.load(sys.stdin))), flush=True)
    except Exception as error:
        sys.exit(" ".join(str(error).split()))
