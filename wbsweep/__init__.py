"""Run a W&B sweep file at a pinned git commit, and keep the record."""

__version__ = "0.1.0"

TYPE_CHECKING = False  # type checkers know the name, and importing typing would slow every start
if TYPE_CHECKING:
    from wbsweep.api import load as load
else:

    def __getattr__(name):
        if name != "load":
            raise AttributeError(f"module 'wbsweep' has no attribute {name!r}")
        from wbsweep.api import load

        return load
