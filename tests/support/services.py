"""Fixtures for the services of the test bed."""
