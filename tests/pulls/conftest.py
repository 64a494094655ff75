from functools import partial

import pytest

from tests.pulls.world import World, parts


@pytest.fixture
def make_world(github, tmp_path):
    return partial(World, github, tmp_path)


@pytest.fixture
def world(make_world):
    """F001 has won, and is in pull request #2."""
    world = make_world()
    world.experiment(parts(a=12))
    world.sync()
    return world
