"""Trials with their states and metrics, ranked and grouped."""
