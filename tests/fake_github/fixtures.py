import pytest

from tests.fake_github import FakeGitHub


@pytest.fixture
def github(tmp_path_factory):
    """A fake GitHub. The test fails if a request or an answer breaks GitHub's description."""
    with FakeGitHub(tmp_path_factory.mktemp("github")) as fake:
        yield fake
