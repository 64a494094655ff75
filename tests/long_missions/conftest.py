import pytest

from tests.long_missions.machine import Machine


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)
