"""The small phrases of a mission file: `maximize ndcg`, `+10%`, `p95_ms <= +5%`, `10m`."""

import math
import re
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from limina.kb.units import base_unit, convert, known_unit

_AMOUNT = re.compile(r"([+-]?)\s*((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*(%|[^\W\d]+)?")
_GOAL = re.compile(r"(max|min)(?:imi[sz]e)?\s+(\S+)", re.IGNORECASE)
_GUARD = re.compile(r"(\S+?)\s*(<=|>=|≤|≥)\s*(.+)")


class Phrase:
    """A value that is written, stored and shown as one short string."""

    @classmethod
    def parse(cls, text: str) -> Self:
        raise NotImplementedError

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(
            lambda value: value if isinstance(value, cls) else cls.parse(str(value).strip()),
            json_schema_input_schema=core_schema.union_schema(
                [core_schema.str_schema(), core_schema.float_schema()]
            ),
            serialization=core_schema.to_string_ser_schema(when_used="always"),
        )


@dataclass(frozen=True)
class Goal(Phrase):
    metric: str
    maximize: bool

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _GOAL.fullmatch(text)):
            raise ValueError(
                "write a direction and one metric, such as `maximize ndcg` or `minimize seconds`"
            )
        return cls(match[2], match[1].lower() == "max")

    def __str__(self) -> str:
        return f"{'maximize' if self.maximize else 'minimize'} {self.metric}"

    def improvement(self, before: float, after: float) -> float:
        """How much better `after` is: positive in the goal's direction."""
        return after - before if self.maximize else before - after


@dataclass(frozen=True)
class Amount(Phrase):
    """A number in the metric's own unit, or a percentage of some reference value."""

    value: float
    percent: bool = False
    signed: bool = False
    unit: str = ""

    @classmethod
    def parse(cls, text: str, metric: str = "") -> Self:
        """A unit is converted to the metric's own: `20 ms` is 20 of `p95_ms`, and 0.02 of `seconds`."""
        match = _AMOUNT.fullmatch(text.replace("−", "-"))
        if (
            not match
            or not (match[3] in (None, "%") or known_unit(match[3]))
            or not math.isfinite(float(match[2]))
        ):
            raise ValueError("write a number with a decimal point or a percentage, such as `0.9` or `+10%`")
        unit, words = known_unit(match[3] or ""), re.findall(r"[^\W_]+", metric.lower())
        # Unless the metric's name has the unit, the amount goes on saying that it was given one.
        kept = base_unit(unit) if convert(1, base_unit(unit).lower(), words) == 1 else ""
        return cls(convert(float(match[1] + match[2]), unit, words), match[3] == "%", bool(match[1]), kept)

    def __str__(self) -> str:
        return format(self.value, "+.12g" if self.signed else ".12g") + "%" * self.percent + self.unit

    def size(self, reference: float) -> float:
        """The amount without its sign, in the metric's unit."""
        return abs(self.value * reference / 100 if self.percent else self.value)


@dataclass(frozen=True)
class Guard(Phrase):
    """A bound that a winner must keep: absolute, or a signed percentage of the baseline."""

    metric: str
    at_most: bool
    bound: Amount

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _GUARD.fullmatch(text)):
            raise ValueError("write a metric, `<=` or `>=`, and a bound, such as `p95_ms <= +5%`")
        bound = Amount.parse(match[3], match[1])
        if bound.percent and not bound.signed:
            raise ValueError(
                f"`{bound}` is ambiguous: write `+{bound}` or `-{bound}` for a change from the baseline, "
                f"or `{bound.value:g}` for the metric's own value"
            )
        return cls(match[1], match[2] in ("<=", "≤"), bound)

    def __str__(self) -> str:
        return f"{self.metric} {'<=' if self.at_most else '>='} {self.bound}"

    @property
    def relative(self) -> bool:
        return self.bound.percent

    def limit(self, baseline: float) -> float:
        return baseline + abs(baseline) * self.bound.value / 100 if self.relative else self.bound.value

    def holds(self, value: float, baseline: float) -> bool:
        return value <= self.limit(baseline) if self.at_most else value >= self.limit(baseline)


def parse_seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    import pytimeparse2

    if (seconds := pytimeparse2.parse(value)) is None:
        raise ValueError("write a length of time, such as `90s`, `10m` or `2h`")
    return seconds


Seconds = Annotated[
    float, Field(gt=0, le=30 * 86_400), BeforeValidator(parse_seconds, json_schema_input_type=float | str)
]
