"""The knockout: a short way to a clear win. Failing it decides nothing, and the duel follows.

Each run has a seed of its own, and its arm is drawn from those left. Between identical programs every
order is then as likely as any other, and only one puts all the candidate's runs on top. Shared seeds
would void that: if a seed's second run is the faster, seven pairs fall that way once in 128.
"""

from collections.abc import Sequence
from statistics import median

from limina.kb.measurement import Draw, Measurement, Rule, Side
from limina.kb.quantities import Guard
from limina.kb.runs import ImpossibleRecord, Runs
from limina.kb.scoring import compare, duel_race, ranked, within


def quota(rule: Rule) -> dict[Side, int]:
    """8 runs against 7, which is 1 order in 6,435. It rises with the duel's bar."""
    half = duel_race(rule.candidate_number).bar // 2
    return {"candidate": half + 2, "champion": half + 1}


def sides_left(record: Measurement) -> list[Side]:
    """One entry for each run still to make. The next run's side must be drawn from these at random."""
    assert record.plan.rule
    made = [draw.side for draw in record.knockout]
    return [side for side, runs in quota(record.plan.rule).items() for _ in range(runs - made.count(side))]


def side_values(draws: Sequence[Draw], metric: str) -> tuple[list[float], list[float]]:
    """The champion's values and the candidate's."""
    champion, candidate = (
        [draw.run.metrics[metric] for draw in draws if draw.side == side and draw.run.error is None]
        for side in ("champion", "candidate")
    )
    return champion, candidate


def worth_trying(rule: Rule, recent: Sequence[float], first: float) -> bool:
    """Whether the first run is twice as far ahead of the champion's usual value as the champion's best is."""
    return compare(rule, 2 * ranked(rule, recent)[0] - median(recent), first) == 1


def knocks_out(rule: Rule, guards: Sequence[Guard], runs: Runs) -> bool:
    """Whether the candidate's worst run beats the champion's best. It ends at the first that does not."""
    limits, draws = quota(rule), []
    for index in range(sum(limits.values())):
        draws.append(draw := runs.draw(index))
        if sum(other.side == draw.side for other in draws) > limits[draw.side]:
            raise ImpossibleRecord(f"its `knockout` has too many runs of the {draw.side}")
        champion, candidate = side_values(draws, rule.goal.metric)
        if not (champion and candidate):
            continue
        if compare(rule, ranked(rule, champion)[0], ranked(rule, candidate)[-1]) != 1:
            return False
        # Only pairs settle a guard, so these runs would be wasted on a candidate that seems to break one.
        if not all(within(guard, *map(median, side_values(draws, guard.metric))) for guard in guards):
            return False
    return True
