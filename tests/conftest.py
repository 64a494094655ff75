import os
import re

import pytest

from tests.fake_github.fixtures import github  # noqa: F401
from tests.programs import require
from tests.terminal import Terminal


def pytest_configure():
    """No test may meet the developer's keys, or take the runner that it is on for one of its own jobs."""
    for name in list(os.environ):
        if re.match(r"(ACTIONS|ANTHROPIC|CLAUDE_CODE|CODEX|GH|GITHUB|OPENAI|RUNNER)_", name):
            del os.environ[name]


def pytest_xdist_auto_num_workers():
    """Tests often wait for a process or a poll, so a worker for each core would leave the cores idle."""
    return (os.cpu_count() or 1) + 1


def pytest_collection_modifyitems(items):
    """Tests that ask for more time go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: not item.get_closest_marker("timeout"))


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        require(*marker.args)


@pytest.fixture
def terminal(tmp_path):
    with Terminal(tmp_path) as terminal:
        yield terminal
