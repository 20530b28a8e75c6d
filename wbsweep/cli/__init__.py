"""Flags in, calls down, results to display."""
