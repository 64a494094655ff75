"""Units of time, size and rate, the same in a mission file and in an evaluator's output."""

from collections.abc import Iterable

_TIME_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1.0, "sec": 1.0, "min": 60.0}
_SIZE_UNITS = {"B": 1, "kB": 1e3, "KB": 1e3, "MB": 1e6, "GB": 1e9, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
# Times are compared in seconds and sizes in megabytes, whatever unit was written.
_UNITS = _TIME_UNITS | {unit: size / 1e6 for unit, size in _SIZE_UNITS.items()}

_SPELLINGS = {
    "ns": "nsec nanosecond",
    "us": "usec microsecond",
    "ms": "msec millisecond",
    "s": "sec second",
    "min": "min minute",
    "B": "byte",
}
_WORDS = {
    word + end: unit for unit, words in _SPELLINGS.items() for word in words.split() for end in ("", "s")
}
TIMES = (
    _TIME_UNITS
    | {word: _UNITS[unit] for word, unit in _WORDS.items() if unit in _TIME_UNITS}
    | {"ps": 1e-12}
    | dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0)
)
_SIZES = (
    {unit.lower(): _UNITS[unit] for unit in _SIZE_UNITS}
    | {word: _UNITS[unit] for word, unit in _WORDS.items() if unit in _SIZE_UNITS}
    | {"tb": 1e6, "tib": 2**40 / 1e6}
)
_COUNTS = {
    prefix + unit: scale
    for unit in ("ops", "elem", "flops", "bps", "bit", "hz")
    for prefix, scale in {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}.items()
}
_TABLES = {unit: table for table in (TIMES, _SIZES, _COUNTS) for unit in table}


def known_unit(text: str) -> str:
    """The unit that `text` spells, or nothing."""
    unit = text.lower()
    return unit if text != "b" and unit in _TABLES else ""


def base_unit(unit: str) -> str:
    """What `convert` turns `unit` into, for a metric whose name has no unit."""
    return "s" if unit in TIMES else "MB" if unit in _SIZES else "ops" if unit else ""


def convert(number: float, unit: str, name_words: Iterable[str]) -> float:
    """In seconds or megabytes, unless a word of the metric's name is a unit of the same kind: `p95_ms`."""
    if not unit:
        return number
    table = _TABLES[unit]
    named = next((table[word] for word in name_words if word in table and word not in ("min", "b", "h")), 1)
    return float(f"{number * table[unit] / named:.15g}")
