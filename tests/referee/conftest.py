import pytest

from limina.action.sandbox.choose import open_sandbox
from tests.programs import require
from tests.referee.bench import Bench


@pytest.fixture(scope="session")
def sandbox(tmp_path_factory):
    require("bwrap")
    with open_sandbox(tmp_path_factory.mktemp("sandbox"), allow_unconfined=False) as opened:
        yield opened


@pytest.fixture
def make_bench(tmp_path, sandbox):
    return lambda files=None, **settings: Bench(tmp_path, sandbox, files or {}, **settings)
