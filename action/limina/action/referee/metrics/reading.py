"""What one command's output says about each metric."""

import difflib
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain, islice

from limina.action.referee.metrics.benchmark_tools import read_reports
from limina.action.referee.metrics.sightings import Rank, Sighting, excerpt, find_sightings
from limina.action.referee.metrics.terminal import shown_lines
from limina.action.referee.metrics.values import names_a_time, read_value
from limina.kb.errors import LiminaError

MAX_METRICS = 50
MAX_NAMES_SHOWN = 12


@dataclass(frozen=True)
class Metric:
    """`is_time` marks a timing. It is in seconds unless its name has another unit, as `p95_ms` does.

    `printed` is the number before its unit was converted.
    """

    value: float
    line: str
    is_time: bool
    printed: float = field(default=0, compare=False)


class MetricError(LiminaError):
    """`public` is the message without any of the output, for commands that see hidden files."""

    def __init__(self, public: str, evidence: str = "") -> None:
        super().__init__(public + evidence)
        self.public = public


class Reading:
    def __init__(self, sightings: Iterable[Sighting], bare: Sighting | None, tool: str | None) -> None:
        self.tool = tool
        self._bare = bare
        self._by_last_word: dict[str, list[Sighting]] = defaultdict(list)
        for sighting in sightings:
            self._by_last_word[_key(sighting.path[-1]).rpartition("_")[2]].append(sighting)

    def get(self, name: str) -> Metric:
        """The metric with this name or, failing that, the one whose printed name ends with it."""
        return _settle(name, self._plainest(name)[1])

    def plainness(self, name: str) -> tuple[Rank, bool]:
        """How plainly the metric was stated, and whether under its whole name."""
        return self._plainest(name)[0]

    def _plainest(self, name: str) -> tuple[tuple[Rank, bool], list[Sighting]]:
        key = _key(name)
        ranked = [
            ((sighting.rank, _key(sighting.name) == key or sighting.rank < Rank.BAR), sighting)
            for sighting in self._by_last_word.get(key.rpartition("_")[2], [])
            if any(_key("_".join(sighting.path[start:])) == key for start in range(len(sighting.path)))
        ]
        if self._bare:
            ranked.append(((Rank.STATED, False), self._bare))
        if not ranked:
            raise self._missing(name)
        best = max(rank for rank, _ in ranked)
        return best, [sighting for rank, sighting in ranked if rank == best]

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """The metrics that have one finite value, the most plainly stated first."""
        metrics = {}
        for sightings in self._stated.values():
            name = sightings[0].name
            try:
                metrics[name] = _settle(name, [each for each in sightings if each.rank == sightings[0].rank])
            except MetricError:
                continue
            if len(metrics) == MAX_METRICS:
                break
        return metrics

    @cached_property
    def _stated(self) -> dict[str, list[Sighting]]:
        by_key = defaultdict(list)
        # A benchmark tool also prints its version, its settings, a legend and the machine's details.
        least = Rank.TOOL if self.tool else Rank.STATED
        everything = chain.from_iterable(self._by_last_word.values())
        for sighting in sorted(everything, key=lambda each: (-each.rank, each.name != "time")):
            if sighting.rank >= least:
                by_key[_key(sighting.name)].append(sighting)
        return by_key

    def _missing(self, name: str) -> MetricError:
        public = f"The output has no metric `{name}`. Print a line such as `METRIC {name}=1.5`."
        names = {key: sightings[0].name for key, sightings in islice(self._stated.items(), 1000)}
        if not names:
            return MetricError(public)
        key = _key(name)
        close = difflib.get_close_matches(key, names, 1) or [each for each in names if key in each]
        shown = ", ".join(f"`{each}`" for each in islice(names.values(), MAX_NAMES_SHOWN))
        more = " and more" if len(names) > MAX_NAMES_SHOWN else ""
        suggestion = f" Did you mean `{names[close[0]]}`?" if close else ""
        return MetricError(public, f" It has {shown}{more}.{suggestion}")


def read_metrics(stdout: str, stderr: str = "") -> Reading:
    out, err = list(shown_lines(stdout)), list(shown_lines(stderr))
    reports = read_reports("\n".join(line for line, _ in out + err))
    # It reads like a pair, but the number after it is the mean.
    plain = ([line for line in stream if "Mean +- std dev:" not in line[0]] for stream in (out, err))
    sightings = chain(*reports.values(), *map(find_sightings, plain))
    return Reading(sightings, _bare_number(out or err), next(iter(reports), None))


def _bare_number(lines: list[tuple[str, bool]]) -> Sighting | None:
    visible = [line.strip() for line, overdrawn in lines if not overdrawn]
    if len(visible) != 1 or not (found := read_value(visible[0], 0)):
        return None
    value, end = found
    if visible[0][end:].strip(" %×)]\"'"):
        return None
    return Sighting((), value, excerpt(visible[0]), Rank.STATED)


def _settle(name: str, sightings: list[Sighting]) -> Metric:
    """The one finite value on which the sightings agree."""
    words = _key(re.sub(r"(?<=[a-z\d])(?=[A-Z][a-z]+$|[KMG]B$)", "_", name)).split("_")
    first = sightings[0]
    number = first.value.in_unit_of(words)
    for sighting in reversed(sightings):
        if sighting.value.problem:
            raise MetricError(f"The value of `{name}` {sighting.value.problem}.", _quote(sighting))
        other = sighting.value.in_unit_of(words)
        if not math.isfinite(other):
            kind = "NaN" if math.isnan(other) else "infinite"
            raise MetricError(f"`{name}` is {kind}, and a metric must be a finite number.", _quote(sighting))
        if other != number and math.isfinite(number):
            raise _ambiguous(name, first, sighting)
    return Metric(number, first.line, first.value.is_time or names_a_time(words), first.value.number)


def _ambiguous(name: str, first: Sighting, second: Sighting) -> MetricError:
    public = (
        f"`{name}` is ambiguous: the output gives it different values. "
        f"Print the one that counts on exactly one line, as `METRIC {name}=1.5`."
    )
    if _key(first.name) == _key(second.name) or not second.path:
        return MetricError(public, _quote(first, second))
    return MetricError(public, f" Or name it in full, such as `{second.name}`.{_quote(first, second)}")


def _quote(*sightings: Sighting) -> str:
    return "".join(f"\n    {line}" for line in dict.fromkeys(sighting.line for sighting in sightings))


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    """Case, and the marks between words, do not matter in a name."""
    folded = unicodedata.normalize("NFKC", name).casefold().replace("μ", "u")
    return re.sub(r"[\s_./()-]+", "_", folded).strip("_")
