from contextlib import ExitStack

import pytest

from limina.kb.usage import CostSource
from tests.engines.bench import ENGINES, Bench
from tests.model_proxy.harness import keys_for, proxied
from tests.scripted_model import Say


@pytest.mark.parametrize("name", ENGINES)
def test_each_real_engines_default_model_has_a_price(name):
    """A newer engine may need a newer price list."""
    with ExitStack() as stack:
        bench = Bench(name, stack)
        bench.model.key = None
        run = stack.enter_context(proxied(keys_for(bench.model.url)))
        engine = stack.enter_context(bench.open(model_proxy=run.proxy.endpoint))
        assert bench.turn(engine, [Say("Hello.").using(input=5000, cached=100, output=200)]) == "Hello."
    [ceiling], [used] = run.meter.admitted, run.meter.used
    assert ceiling.cost_sources == used.cost_sources == [CostSource.PRICE_LIST]
    assert used.tokens == 5300 and 0 < used.usd < ceiling.usd
