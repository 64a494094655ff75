from contextlib import ExitStack

import pytest

from tests.engines.bench import ENGINES, Bench


@pytest.fixture(params=ENGINES)
def bench(request):
    with ExitStack() as stack:
        yield Bench(request.param, stack)


@pytest.fixture
def engine(bench):
    with bench.open() as engine:
        yield engine
