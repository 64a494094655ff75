"""What the preflight's runs of the baseline say about its metrics."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import sqrt
from statistics import fmean, median_low, stdev

from limina.action.referee.evaluation import Result
from limina.action.referee.metrics import Metric


@dataclass
class BaselineRuns:
    """`asked` are the metrics that the mission asks for."""

    asked: Sequence[str]
    results: list[Result] = field(default_factory=list)

    def values(self, name: str) -> list[float]:
        return [result.metrics[name].value for result in self.results]

    def by_seed(self, name: str) -> list[list[float]]:
        groups: dict[int, list[float]] = {}
        for result in self.results:
            groups.setdefault(result.seed, []).append(result.metrics[name].value)
        return list(groups.values())

    def noise(self, name: str) -> float:
        """A pair shares its seed, so what counts is how runs on one seed differ."""
        variances = [stdev(values) ** 2 for values in self.by_seed(name) if len(values) > 1]
        return sqrt(fmean(variances)) if variances else stdev(self.values(name))

    def shared_names(self) -> list[str]:
        """The metrics that every run gave, those that the mission asks for first."""
        names = dict.fromkeys([*self.asked, *(self.results[0].metrics if self.results else ())])
        return [name for name in names if all(name in result.metrics for result in self.results)]

    def typical(self, name: str) -> Metric:
        """The median run's, so that the value is the one on the line that is quoted."""
        values = self.values(name)
        return self.results[values.index(median_low(values))].metrics[name]

    def metrics(self) -> dict[str, float]:
        return {name: self.typical(name).value for name in self.shared_names()}
