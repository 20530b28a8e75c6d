import pytest

from tests.targets.bed import open_bed


@pytest.fixture
def bed(project, request):
    return open_bed("ngc", project, request)


@pytest.fixture
def ngc(bed):
    return bed.ngc
