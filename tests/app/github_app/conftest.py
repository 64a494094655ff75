import pytest

from tests.fake_github.apps import App
from tests.github.installed import install


@pytest.fixture
def app(github):
    return App(github)


@pytest.fixture
def repo(github, app):
    """It has the workflows, and the App."""
    app.install(repo := install(github))
    return repo
