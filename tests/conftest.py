import os
import shutil

import pytest

from tests.fake_github.fixtures import github  # noqa: F401
from tests.terminal import Terminal


def pytest_runtest_setup(item):
    """Without an extra program its tests are skipped, except in CI, which skips nothing."""
    for marker in item.iter_markers("needs"):
        for program in (program for program in marker.args if not shutil.which(program)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program}: see .ci/run")


@pytest.fixture
def terminal(tmp_path):
    with Terminal(tmp_path) as terminal:
        yield terminal
