from contextlib import ExitStack

import pytest

from tests.engines.bench import ENGINES, Bench


@pytest.fixture(params=ENGINES, scope="module")
def shared_bench(request):
    with ExitStack() as stack:
        yield Bench(request.param, stack)


@pytest.fixture
def bench(shared_bench):
    shared_bench.room = shared_bench.new_room()
    shared_bench.meter.spent, shared_bench.meter.refusals = False, 0
    return shared_bench


@pytest.fixture
def engine(bench):
    with bench.open() as engine:
        yield engine
