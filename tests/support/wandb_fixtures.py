"""W&B for tests. See `WandbServer` and `Listener.fail` for what a test can ask of the stand-in."""

import pytest

# An unmodified W&B script: it takes x from wandb.config, and its last loss is the square of x.
WANDB_TRAIN = """
import wandb
with wandb.init(config={"x": -1}) as run:
    for step in (2, 1, 0):
        wandb.log({"loss": run.config.x ** 2 + step})
"""


@pytest.fixture
def wandb_server():
    from tests.support.wandb_server import WandbServer

    with WandbServer() as server:
        yield server
