"""Run a W&B sweep file at a pinned git commit, and keep the record."""

__version__ = "0.1.0"
