"""The reports of benchmark tools, each read as the metric `time`."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from statistics import fmean, geometric_mean
from typing import Any, NamedTuple

from limina.action.referee.metrics.sightings import Rank, Sighting, excerpt
from limina.action.referee.metrics.values import Value, read_value

_TIME = r"[\d.,]{1,30}+ ?(?:[pnuµμm]?s|sec)\b"
_LINES = {
    "hyperfine": re.compile(
        rf"^(?:Benchmark #?\d+: (?P<name>.*)\n)? *+Time \((?:mean ± σ|abs ≡)\): ++(?P<time>{_TIME}).*", re.M
    ),
    "pyperf": re.compile(rf"^(?:(?P<name>.{{1,200}}?): )?Mean \+- std dev: ++(?P<time>{_TIME}) \+- .*", re.M),
    "criterion": re.compile(
        rf"^(?:(?P<name>\S.{{0,200}}?)(?<! )\n? ++| *+)time: ++\[{_TIME} (?P<time>{_TIME}) {_TIME}\]", re.M
    ),
    "go test -bench": re.compile(
        rf"^(?:(?P<name>Benchmark\S*?)(?:-\d++)?)?[ \t]++\d++[ \t]++(?P<time>{_TIME})/op.*", re.M
    ),
}
_TABLE_HEADER = re.compile(r"Name \(time in (\w+)\)(.*)")
_TABLE_RATIO = re.compile(r"\((?:[\d.>]++|inf|nan)\)")
_CODSPEED_TABLE = re.compile(r"^ *+Benchmark Results *+(?=\n┏)", re.M)
# Its "Time (best)" is divided by the iterations of a round twice.
_CODSPEED_ADVICE = (
    "is not reliable in pytest-codspeed's table: add `&& cat .codspeed/results_*.json` to the command"
)


class Timing(NamedTuple):
    name: str
    seconds: float
    line: str


def read_reports(text: str) -> dict[str, list[Sighting]]:
    """For each tool that printed a report: `time`, and each benchmark under its own name."""
    timings = {tool: list(_from_lines(pattern, text)) for tool, pattern in _LINES.items()}
    timings["pytest-benchmark"] = list(_from_table(text))
    for tool, (opening, read) in _DOCUMENTS.items():
        # The JSON has the same benchmarks as the text, with more digits.
        timings[tool] = _from_json(text, opening, read) or timings.get(tool, [])
    reports = {tool: list(_sightings(tool, found)) for tool, found in timings.items() if found}
    if table := _CODSPEED_TABLE.search(text):
        value = Value(math.nan, problem=_CODSPEED_ADVICE)
        reports.setdefault("pytest-codspeed", [Sighting(("time",), value, table[0].strip(), Rank.TOOL)])
    return reports


def _sightings(tool: str, timings: list[Timing]) -> Iterator[Sighting]:
    by_name = defaultdict(list)
    for timing in timings:
        by_name[timing.name].append(timing)
    for name, group in (by_name | {"time": timings}).items():
        if not name:
            continue
        seconds = [timing.seconds for timing in group]
        line = group[0].line
        if not all(0 < each < math.inf for each in seconds):
            value = Value(math.nan, problem="includes a time that is zero or unreadable: benchmark more work")
            line = next(timing.line for timing in group if not 0 < timing.seconds < math.inf)
        elif len(group) == 1:
            value = Value(seconds[0], "s")
        else:
            value = Value(geometric_mean(seconds), "s")
            line = f"{tool}: the geometric mean of {len(group)} benchmarks"
        yield Sighting((name[:200],), value, excerpt(line), Rank.TOOL)


def _seconds(text: str) -> float:
    found = read_value(text, 0)
    return found[0].in_unit_of([]) if found else math.nan


def _from_lines(pattern: re.Pattern[str], text: str) -> Iterator[Timing]:
    for match in pattern.finditer(text):
        yield Timing((match["name"] or "").strip(), _seconds(match["time"]), " ".join(match[0].split()))


def _from_table(text: str) -> Iterator[Timing]:
    """pytest-benchmark's tables: a header with the unit, a rule, the rows and another rule."""
    rules, unit, columns = 2, "", [""]
    for line in text.split("\n"):
        if header := _TABLE_HEADER.match(line):
            rules, unit = 0, header[1]
            columns = re.sub(r"OPS \(\w+/s\)", "OPS", header[2]).split()[:20]
        elif line.startswith("---"):
            rules += 1
        elif rules == 1 and (column := next((c for c in ("Median", "Mean", "Min") if c in columns), None)):
            cells = _TABLE_RATIO.sub(" ", line).rsplit(None, len(columns))
            if len(cells) > len(columns):
                seconds = _seconds(f"{cells[1 + columns.index(column)]} {unit}")
                yield Timing(cells[0].strip(), seconds, " ".join(line.split()))


def _from_json(text: str, opening: str, read: Callable[[Any], list[tuple[str, float]]]) -> list[Timing]:
    timings: list[Timing] = []
    pattern, position = re.compile(opening), 0
    while match := pattern.search(text, position):
        try:
            document, position = json.JSONDecoder().raw_decode(text, match.start())
            for given, time in read(document):
                name = str(given).encode(errors="replace").decode()  # JSON may hold half a character.
                timings.append(Timing(name, float(time), f"{name}: {float(time)} s"))
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
            return []  # Some other JSON that begins the same way.
    return timings


def _pytest_benchmark(document: Any) -> list[tuple[str, float]]:
    return [(each["name"], each["stats"]["median"]) for each in document["benchmarks"]]


def _pytest_codspeed(document: Any) -> list[tuple[str, float]]:
    return [(each["name"], each["stats"]["median_ns"] / 1e9) for each in document["benchmarks"]]


def _hyperfine(document: Any) -> list[tuple[str, float]]:
    return [(each["command"], each["mean"]) for each in document["results"]]


def _pyperf(document: Any) -> list[tuple[str, float]]:
    timings = []
    for each in document["benchmarks"]:
        metadata = {"unit": "second", **dict(document).get("metadata", {}), **dict(each).get("metadata", {})}
        values = [value for run in each["runs"] if "values" in run for value in run["values"]]
        if metadata["unit"] == "second":
            timings.append((metadata["name"], fmean(values)))
    return timings


_DOCUMENTS = {
    "pytest-benchmark": (r'\{\s*+"machine_info":', _pytest_benchmark),
    "pytest-codspeed": (r'\{\s*+"creator":\s*+\{\s*+"name":\s*+"pytest-codspeed"', _pytest_codspeed),
    "hyperfine": (r'\{\s*+"results":\s*+\[\s*+\{\s*+"command":', _hyperfine),
    "pyperf": (r'\{\s*+"benchmarks":\s*+\[', _pyperf),
}
