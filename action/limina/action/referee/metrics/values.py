"""One printed value: `0.91`, `1,204`, `980 µs`, `np.float64(0.5)`, `1m30s`."""

import math
import re
from typing import NamedTuple

from limina.kb.units import TIMES, convert, known_unit

_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "thousand": 1e3, "million": 1e6, "billion": 1e9}

_WRAPPER = r"(?:\w{1,8}\.)?(?:u?int\d{0,2}|float\d{0,3}|tensor|array|decimal)\("
_DECIMAL = r"\d{1,30}+(?:\.\d{1,30}+)?+"
# Every repeat is bounded, so that a match costs the same however long the line is.
_VALUE = re.compile(
    rf"""(?:{_WRAPPER})?(?P<list>\[)?["'*`]{{0,2}}(?P<sign>[-+−]?)[$€£]?
    (?: (?P<word>nan|inf(?:inity)?|∞)(?!\w)
      | (?P<digits>\.?\d(?:\d|[,._'’\u00a0\u202f]\d|\ \d{{3}}(?![\d/%:])){{0,400}}+
                   \.?(?:e[-+]?\d{{1,9}}+)?+) )
    (?(list)(?=\]))""",
    re.IGNORECASE | re.VERBOSE,
)
_NUMBER = re.compile(r"(?:[1-9]\d{0,2}(?:,\d{3})++|\d*+(?:_\d{3})*+)(?:\.\d*+)?(?:[eE][-+]?\d+)?")
_DURATION = re.compile(
    rf"(?=\d+\ ?[hm][a-z]*\ ?\d)(?:(\d{{1,9}})\ ?h(?:ours?|rs?)?\ ?)?(?:(\d{{1,9}})\ ?m(?:in(?:ute)?s?)?\ ?)?"
    rf"(?:({_DECIMAL})\ ?s(?:ec(?:ond)?s?)?)?(?<=[a-z])(?!\w)(?!\ ?\d)"
)
_SMALLER_TIME = re.compile(rf"(?<=s) ?({_DECIMAL}) ?([mnuµμ]s)(?![\w/])")
_CLOCK = re.compile(r"(\d{1,9}):(\d\d):(\d\d(?:\.\d{1,30})?)(?![\d:])")
_FRACTION = re.compile(rf" ?/ ?({_DECIMAL})(?![/,]\d)")
_NOT_ONE_NUMBER = re.compile(r"[-–:/]?\d| ?[×x*] ?10[\^*⁻]")
# A word before `:` or `=` is the next name, as in `mean: 5 min: 3`.
_UNIT = re.compile(
    rf"(?: ?(?:±|\+/?-) ?{_DECIMAL})?(?P<gap>\s{{0,2}})(?!min \d)"
    r"(?P<unit>[^\W\d_]{1,12}+)(?![\w@-]| ?[:=])(?P<rate>/)?"
)


class Value(NamedTuple):
    """A number with its unit, or the reason why the text is not one clear number."""

    number: float
    unit: str = ""
    problem: str | None = None

    def in_unit_of(self, words: list[str]) -> float:
        return convert(self.number, self.unit, words)

    @property
    def is_time(self) -> bool:
        return self.unit in TIMES


def names_a_time(words: list[str]) -> bool:
    timings = ("time", "latency", "duration", "elapsed", "runtime", "walltime")
    return any(word in timings or (word in TIMES and word not in ("min", "h")) for word in words)


def read_value(text: str, start: int) -> tuple[Value, int] | None:
    """The value that begins at `start`, and where it ends."""
    if not (match := _VALUE.match(text, start)):
        return None
    end, digits = match.end(), (match["digits"] or "").removesuffix(".")
    if not digits:
        return Value(math.nan if match["word"].lower() == "nan" else math.inf), end
    if not _NUMBER.fullmatch(digits):
        return _unclear("has a decimal comma or unclear separators: print it like `1234.5`"), end
    sign = -1 if match["sign"] in ("-", "−") else 1
    if digits.isdigit() and (
        parts := _DURATION.match(text, match.start("digits")) or _CLOCK.match(text, match.start("digits"))
    ):
        hours, minutes, seconds = (float(part or 0) for part in parts.groups())
        return Value(sign * (hours * 3600 + minutes * 60 + seconds), "s"), parts.end()
    number = sign * float(digits.replace(",", ""))
    if fraction := _FRACTION.match(text, end):
        return Value(number / total if (total := float(fraction[1])) else math.nan), fraction.end()
    if _NOT_ONE_NUMBER.match(text, end):
        return _unclear("is not one plain number: print it like `1234.5`"), end
    return _with_unit(number, text, end)


def _with_unit(number: float, text: str, end: int) -> tuple[Value, int]:
    if not (match := _UNIT.match(text, end)):
        if text[end : end + 1].isalpha():
            return _unclear("is not one plain number: print it like `1234.5`"), end
        return Value(number), end
    word = match["unit"]
    if word == "B" and not match["gap"]:
        return _unclear("could be bytes or billions: print a plain number, or a space before `B`"), end
    if (unit := known_unit(word)) in TIMES and (rest := _SMALLER_TIME.match(text, match.end())):
        return Value(number + float(rest[1]) * TIMES[rest[2]] / TIMES[unit], unit), rest.end()
    if unit:
        return Value(number, unit), match.end()
    if word in _MULTIPLES:
        return Value(float(f"{number * _MULTIPLES[word]:.15g}")), match.end()
    if match["gap"]:
        return Value(number), end
    if word in ("x", "X") or match["rate"]:
        return Value(number), match.end()
    return _unclear("ends in an unknown unit: print a plain number, or a unit such as `ms` or `MB`"), end


def _unclear(problem: str) -> Value:
    return Value(math.nan, problem=problem)
