"""The launch folder, as the launcher sees it."""
