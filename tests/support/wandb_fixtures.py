"""Fixtures for the stand-in W&B server."""
