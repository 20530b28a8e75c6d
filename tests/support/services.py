"""How tests find the services of the test bed. Without its service a test skips; under CI it fails."""

import os
import shutil

import pytest

# Taken before the scratch environment hides these variables from the code under test.
_TEST_BED = {name: value for name, value in os.environ.items() if name.startswith("WBSWEEP_TEST_")}
_UNDER_CI = os.environ.get("WBSWEEP_TEST_NO_SKIPS") == "1"


def required(variable):
    """The value that a script in tests/testbed exported."""
    if not _TEST_BED.get(variable):
        pytest.skip(f"{variable} is not set: start its service (see tests/testbed/README.md)")
    return _TEST_BED[variable]


def required_program(name):
    """The program's path."""
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def _fail_if_skipped(report):
    if _UNDER_CI and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"No test may skip under CI. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))
