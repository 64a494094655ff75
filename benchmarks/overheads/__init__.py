"""What the comparisons of `overhead.py` share."""

import statistics
import time
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Figure:
    """`against` names the baseline. A speed-up is the baseline over ours, and its target is a least value."""

    key: str
    against: str
    ours: float
    baseline: float
    target: float
    unit: str = "s"
    is_speedup: bool = False

    @property
    def ratio(self):
        return self.baseline / self.ours if self.is_speedup else self.ours / self.baseline

    @property
    def is_met(self):
        return self.ratio >= self.target if self.is_speedup else self.ratio <= self.target


@dataclass(frozen=True)
class Measured:
    """`rows` is a table for people, with its header. `details` are further keys for the JSON line."""

    figures: list[Figure] = field(default_factory=list)
    rows: list[tuple] = field(default_factory=list)
    details: dict = field(default_factory=dict)


def seconds_of(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def side_by_side(*actions, rounds, warm_up=True):
    """The median seconds of each action. They take turns, in an order that is reversed every round."""
    for action in actions if warm_up else ():
        action()
    timed = [(action, []) for action in actions]
    for turn in range(rounds):
        for action, seconds in timed[:: -1 if turn % 2 else 1]:
            seconds.append(seconds_of(action))
    return [statistics.median(seconds) for _, seconds in timed]
