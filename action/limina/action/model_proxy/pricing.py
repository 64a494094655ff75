"""What tokens cost, and who says so."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from limina.action.model_proxy.counting import Counts
from limina.kb.settings import Price
from limina.kb.usage import CostSource, Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice

USD_PER_SEARCH = 0.01  # both vendors' list price, for a rate that names none
US_ONLY_FACTOR = 1.1  # Anthropic's, on every token, which the list lacks


@dataclass(frozen=True)
class Tariff:
    """The rates at one provider's `url`. `operator` is the mission's own `price`."""

    provider: str
    url: str
    operator: Price | None

    def usage(self, counts: Counts, models: Sequence[str], tier: str | None) -> Usage:
        """One request, at the rate of the first of `models` that has one."""
        usd, source = self._cost(counts, models, tier)
        return Usage(
            requests=1,
            input=counts.input + counts.written,
            cached=counts.cached,
            output=counts.output,
            reasoning=counts.reasoning,
            usd=usd,
            cost_sources=[source],
        )

    def _cost(self, counts: Counts, models: Sequence[str], tier: str | None) -> tuple[float, CostSource]:
        if counts.usd is not None:
            return counts.usd, CostSource.PROVIDER
        if self.operator:
            return _at_operator_rate(counts, self.operator), CostSource.OPERATOR
        for model in models:
            if rates := self._listed(model, tier):
                return _at_listed_rates(counts, rates), CostSource.PRICE_LIST
        return 0, CostSource.UNPRICED

    def _listed(self, model: str, tier: str | None) -> "ModelPrice | None":
        """The server's own rate if the list knows that server, else that of the model's maker."""
        from genai_prices.data_snapshot import get_snapshot

        context = {"service_tier": tier, "speed": tier} if tier else None
        for provider, url in ((None, self.url), (self.provider, None), (None, None)):
            with suppress(LookupError):
                _, listed = get_snapshot().find_provider_model(model, None, provider, url)
                rates = listed.get_prices(datetime.now(UTC), context)
                return rates if rates.input_mtok is not None else None
        return None


def load_price_list() -> None:
    from genai_prices.data_snapshot import get_snapshot

    get_snapshot()


def _at_operator_rate(counts: Counts, price: Price) -> float:
    cached = price.input if price.cached is None else price.cached
    prompt = (counts.input + counts.written) * price.input + counts.cached * cached
    return (prompt + counts.output * price.output) / 1e6 + counts.searches * USD_PER_SEARCH


def _at_listed_rates(counts: Counts, rates: "ModelPrice") -> float:
    import genai_prices

    usage = genai_prices.Usage(
        input_tokens=counts.input + counts.cached + counts.written,
        cache_read_tokens=counts.cached,
        cache_write_tokens=counts.written,
        cache_write_1h_tokens=counts.written_1h,
        output_tokens=counts.output,
        output_reasoning_tokens=counts.reasoning,
        web_searches=counts.searches,
    )
    unlisted = counts.searches * USD_PER_SEARCH if rates.web_searches_kcount is None else 0
    factor = US_ONLY_FACTOR if counts.us_only else 1
    return float(rates.calc_price(usage)["total_price"]) * factor + unlisted
