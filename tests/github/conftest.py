import pytest

from tests.github.installed import install


@pytest.fixture
def repo(github):
    return install(github)
