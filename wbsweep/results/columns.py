"""Parameters, metrics and our own fields side by side in one flat row."""

from collections.abc import Collection, Iterable


def column_names(names: Iterable[str], taken: Collection[str], prefix: str) -> dict[str, str]:
    """A parameter always keeps its name, so the metric `loss` beside a parameter `loss` is `metric.loss`."""
    return {name: f"{prefix}.{name}" if name in taken else name for name in names}
