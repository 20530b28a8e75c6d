import pytest

from tests.support.trials import Post
from tests.targets.bed import open_bed


@pytest.fixture
def bed(project, request):
    return open_bed("kubernetes", project, request)


@pytest.fixture
def post(bed):
    """On a second claim, which pods see at the same path as the test does."""
    folder = bed.add_claim("post")
    bed.settings["kubernetes"]["volumes"] = [f"post:{folder}"]
    bed.write_defaults()
    post = Post(folder / "post")
    post.folder.chmod(0o777)
    return post
