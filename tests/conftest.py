import pytest

from tests.fake_github.fixtures import github  # noqa: F401
from tests.programs import require
from tests.terminal import Terminal


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        require(*marker.args)


@pytest.fixture
def terminal(tmp_path):
    with Terminal(tmp_path) as terminal:
        yield terminal
