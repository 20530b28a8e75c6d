"""What to search: a sweep file, checked."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal

from msgspec import Meta

from wbsweep.agent.points import Params, point_id
from wbsweep.config.fields import Count, Positive


@dataclass(frozen=True)
class Metric:
    name: str
    goal: Literal["minimize", "maximize"] = "minimize"
    target: float | None = None


@dataclass(frozen=True)
class Hyperband:
    min_iter: Positive | None = None
    max_iter: Positive | None = None
    s: Count | None = None
    eta: Annotated[float, Meta(gt=1)] = 3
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

    @cached_property
    def distinct_values(self) -> list[Any]:
        return list({point_id({"": value}): value for value in self.values}.values())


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
    variants: dict[str, Params] = field(default_factory=dict)  # label -> values by dotted name
    exclude: tuple[Params, ...] = ()  # values by dotted name
    seed_parameter: str | None = None  # a constant in `parameters`, which each of `seeds` replaces in turn
    seeds: tuple[int, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)  # what the file sets: profile, seeds, run_name
    warnings: tuple[str, ...] = ()
    for_server: dict[str, Any] = field(default_factory=dict)  # keys that only W&B reads

    @cached_property
    def groups(self) -> dict[str, tuple[str, ...]]:
        """The path of each group of nested parameters, by dotted name."""
        paths = (p.path[:depth] for p in self.parameters for depth in range(1, len(p.path)))
        return {".".join(path): path for path in paths}

    @cached_property
    def variant_values(self) -> dict[str, list[Any]]:
        """What the variants give to each name that they set."""
        values: dict[str, list[Any]] = {}
        for variant in self.variants.values():
            for name, value in variant.items():
                values.setdefault(name, []).append(value)
        return values

    def path_of(self, name: str) -> tuple[str, ...]:
        """Where a dotted name goes: to its parameter, else into its group, else to the top level."""
        group, _, last = name.rpartition(".")
        return self._paths.get(name) or ((*self.groups[group], last) if group in self.groups else (name,))

    @cached_property
    def _paths(self) -> dict[str, tuple[str, ...]]:
        return {parameter.name: parameter.path for parameter in self.parameters}
