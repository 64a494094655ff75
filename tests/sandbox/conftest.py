import pytest

from limina.action.sandbox.bubblewrap import Bubblewrap
from limina.action.sandbox.protocol import Room
from limina.action.sandbox.unconfined import Unconfined
from tests.programs import require


@pytest.fixture(scope="session")
def confined(tmp_path_factory):
    # Mount options cannot hold some of these characters, nor a socket's address this many.
    require("bwrap")
    with Bubblewrap(tmp_path_factory.mktemp("scratch") / ("a, b:c " + "long" * 25)) as sandbox:
        yield sandbox


@pytest.fixture(scope="session")
def unconfined(tmp_path_factory):
    with Unconfined(tmp_path_factory.mktemp("scratch") / ("long" * 25)) as sandbox:
        yield sandbox


@pytest.fixture(params=["confined", "unconfined"])
def sandbox(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def room(tmp_path):
    room = Room(tmp_path / "room/checkout", tmp_path / "room/home")
    room.checkout.mkdir(parents=True)
    room.home.mkdir()
    return room
