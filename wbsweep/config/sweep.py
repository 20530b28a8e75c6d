"""What to search: a sweep file, checked."""

from dataclasses import dataclass, field
from typing import Any, Literal

from wbsweep.agent.points import Params


@dataclass(frozen=True)
class Metric:
    name: str
    goal: Literal["minimize", "maximize"] = "minimize"
    target: float | None = None


@dataclass(frozen=True)
class Hyperband:
    min_iter: int | None = None
    max_iter: int | None = None
    s: int | None = None
    eta: float = 3
    strict: bool = True


@dataclass(frozen=True)
class Parameter:
    """One leaf of `parameters`, with W&B's defaults filled in."""

    path: tuple[str, ...]  # longer than one under nested `parameters`
    distribution: str  # W&B's name for it; `value: x` is "constant"
    values: tuple[Any, ...] = ()  # of a constant or a categorical
    probabilities: tuple[float, ...] = ()
    arguments: dict[str, float] = field(default_factory=dict)  # min, max, q, mu, sigma, a, b

    @property
    def name(self) -> str:
        return ".".join(self.path)


@dataclass(frozen=True)
class Sweep:
    path: str
    text: str  # as written
    name: str  # `sweep_name`, `name`, or the file's stem
    method: Literal["grid", "random", "bayes"]
    parameters: tuple[Parameter, ...]
    command: tuple[str, ...]  # with its macros; W&B's default if the file has none
    program: str | None = None
    metric: Metric | None = None
    early_terminate: Hyperband | None = None
    run_cap: int | None = None
    entity: str | None = None
    project: str | None = None
    image: str | None = None
    variants: dict[str, Params] = field(default_factory=dict)
    exclude: tuple[Params, ...] = ()
    seed_parameter: str | None = None  # set when every point is repeated over `seeds`
    seeds: tuple[int, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)  # what the file sets: profile, seeds, run_name
    warnings: tuple[str, ...] = ()
