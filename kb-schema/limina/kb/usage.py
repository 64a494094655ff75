"""What a model used, and what that cost."""

from enum import StrEnum
from typing import Self

from limina.kb.settings import Strict


class CostSource(StrEnum):
    PROVIDER = "provider"
    PRICE_LIST = "price list"
    OPERATOR = "operator's rate"
    UNPRICED = "unpriced"


class Usage(Strict):
    """`input` leaves out `cached`; `output` includes `reasoning`."""

    requests: int = 0
    input: int = 0
    cached: int = 0
    output: int = 0
    reasoning: int = 0
    usd: float = 0
    cost_sources: list[CostSource] = []

    @property
    def tokens(self) -> int:
        return self.input + self.cached + self.output

    def __add__(self, other: Self) -> Self:
        return self._plus(other, 1)

    def __sub__(self, other: Self) -> Self:
        return self._plus(other, -1)

    def _plus(self, other: Self, sign: int) -> Self:
        counted = (name for name in type(self).model_fields if name != "cost_sources")
        sums = {name: getattr(self, name) + sign * getattr(other, name) for name in counted}
        return type(self)(**sums, cost_sources=sorted({*self.cost_sources, *other.cost_sources}))
