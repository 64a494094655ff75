"""Where the progress chart's marks go. Positions are percentages, so text keeps its size on a phone."""

import math
from dataclasses import dataclass
from statistics import median

from limina.core.views import facts
from limina.kb.notes import Experiment
from limina.kb.quantities import Goal
from limina.kb.reader import Kb

MOST_TICKS = 5


@dataclass(frozen=True)
class Mark:
    """One experiment. `y` is None where nothing was measured."""

    note: Experiment
    x: float
    y: float | None
    interval: tuple[float, float] | None
    off_scale: bool


@dataclass(frozen=True)
class Plot:
    """`champion` is the corners of the champion's line. Ticks are a position and a label."""

    marks: list[Mark]
    champion: list[tuple[float, float]]
    baseline: float
    target: float | None
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def plot(kb: Kb, notes: list[Experiment]) -> Plot | None:
    settings, standing = kb.mission.settings, kb.state.standing
    values = [note.candidate for note in notes if note.candidate is not None]
    if not (settings.goal and standing and values):
        return None
    wins = {win.experiment: win.value for win in facts.kept_wins(kb.state)}
    target, goal = settings.target_value(standing.baseline), settings.goal
    intervals = {note.id: ends for note in notes if (ends := _interval(note, goal))}
    needed = [standing.baseline, *wins.values(), *(end for ends in intervals.values() for end in ends)]
    low, high = _range(needed + ([] if target is None else [target]), values)

    def x(position: int) -> float:
        return round(100 * position / (len(notes) + 0.5), 3)

    def y(value: float) -> float:
        return round(100 * (high - min(max(value, low), high)) / (high - low), 3)

    marks, corners = [], [(0.0, y(standing.baseline))]
    for position, note in enumerate(notes, 1):
        value, ends = note.candidate, intervals.get(note.id)
        bar = (y(ends[0]), y(ends[1])) if ends else None
        off_scale = value is not None and not low <= value <= high
        marks.append(Mark(note, x(position), None if value is None else y(value), bar, off_scale))
        if note.id in wins:
            corners += [(x(position), corners[-1][1]), (x(position), y(wins[note.id]))]
    step, every = _round_step((high - low) / MOST_TICKS), math.ceil(_round_step(len(notes) / MOST_TICKS))
    ticks = (count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1))
    return Plot(
        marks=marks,
        champion=[*corners, (100, corners[-1][1])],
        baseline=y(standing.baseline),
        target=None if target is None else y(target),
        x_ticks=[(mark.x, mark.note.id) for mark in marks[every - 1 :: every]],
        y_ticks=[(y(tick), f"{tick:,.10g}") for tick in ticks],
    )


def _interval(note: Experiment, goal: Goal) -> tuple[float, float] | None:
    """The gain's interval, counted from the champion's value in the same runs."""
    if note.interval is None or note.champion is None:
        return None
    sign = 1 if goal.maximize else -1
    return note.champion + sign * note.interval[0], note.champion + sign * note.interval[1]


def _range(needed: list[float], values: list[float]) -> tuple[float, float]:
    """One very bad candidate must not flatten the rest, so far values are left off the scale."""
    low, high = min(needed), max(needed)
    reach = max(high - low, 3 * median(max(low - value, value - high, 0) for value in values))
    shown = [*needed, *(value for value in values if low - reach <= value <= high + reach)]
    margin = (max(shown) - min(shown)) * 0.08 or abs(high) * 0.1 or 1
    return min(shown) - margin, max(shown) + margin


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
