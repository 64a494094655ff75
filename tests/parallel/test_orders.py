"""Orders count where they were registered, whenever and wherever they are answered."""

import random

import pytest

from limina.kb.forecast import forecast
from limina.kb.measurement import Verdict
from limina.kb.orders import Answer, Sheet
from limina.kb.runs import all_pairs
from limina.kb.verdict import decide
from tests.referee.records import AFTER_A_WIN, NOISY, planned, sample


def posted(sheet):
    orders = {order.place: order for order in forecast(sheet)} | sheet.placed
    return sheet.model_copy(update={"orders": list(orders.values())})


def answered(sheet, order, answer):
    orders = sheet.placed | {order.place: order.model_copy(update={"answer": answer})}
    return sheet.model_copy(update={"orders": list(orders.values())})


def runs(order, champion, candidate):
    both = {"champion": sample(order.seed, champion), "candidate": sample(order.seed, candidate)}
    return Answer(runs={} if order.stage in ("checks", "audit") else both)


def shared(record, answer, lanes, pick):
    """Return the final record, and the orders that were run. `pick` says which running order ends next."""
    sheet, made = Sheet(record=record), []
    while decide(sheet.record) is None:
        sheet = posted(sheet)
        made.append(order := pick(forecast(sheet)[:lanes]))
        sheet = answered(sheet, order, answer(order)).counted()
    return sheet.record, made


def stages(orders):
    return [order.stage for order in orders]


@pytest.mark.parametrize("seed", range(12))
def test_the_verdict_is_that_of_one_runner_though_good_pairs_finish_first(seed):
    def answer(order):
        luck = random.Random(f"{seed} {order.place}")
        return runs(order, luck.gauss(10, 0.3), luck.gauss(10 + seed % 3 * 0.5, 0.3))

    def gain(order):
        found = answer(order).runs
        return found["candidate"].metrics["score"] - found["champion"].metrics["score"] if found else 0

    def counted(record):
        return [(pair.champion.metrics, pair.candidate.metrics) for pair in all_pairs(record)]

    alone, _ = shared(planned(), answer, 1, lambda running: running[0])
    crew, _ = shared(planned(), answer, 8, lambda running: max(running, key=gain))

    assert decide(crew) == decide(alone) and counted(crew) == counted(alone)


def test_no_pair_counts_before_an_earlier_one_is_in():
    sheet = posted(Sheet(record=planned()))
    first, *later = forecast(sheet)
    for order in later:
        sheet = answered(sheet, order, runs(order, 10, 20))

    assert sheet.counted().record.pairs == []
    assert decide(answered(sheet, first, runs(first, 10, 20)).counted().record).verdict == Verdict.WIN
    assert decide(answered(sheet, first, runs(first, 10, "crashed")).counted().record).reason == "crashed"


@pytest.mark.parametrize("gate", ["checks", "audit"])
def test_no_won_pair_counts_before_the_checks_and_the_audit_have_passed(gate):
    sheet = posted(Sheet(record=planned(checks=["true"])))
    for order in sheet.orders:
        if order.stage != gate:
            sheet = answered(sheet, order, runs(order, 10, 20))

    [missing] = forecast(sheet)
    refused = answered(sheet, missing, Answer(invalid="It cheats.")).counted().record
    assert (sheet.counted().record.pairs, missing.stage) == ([], gate)
    assert (decide(refused).verdict, refused.pairs) == (Verdict.INVALID, [])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"recent": NOISY}, {"first_run": 1, "knockout": 15, "pairs": 6}),
        ({}, {"pairs": 13, "fresh_pairs": 6}),
        ({"deterministic": True}, {"pairs": 2, "fresh_pairs": 1}),
        ({"holdout": "other"}, {"pairs": 13, "holdout_pairs": 5, "fresh_pairs": 6}),
        (
            {"trees": AFTER_A_WIN, "keep": ["score >= -50%"]},
            {"pairs": 13, "baseline_pairs": 5, "fresh_pairs": 6},
        ),
    ],
)
def test_four_lanes_waste_no_run_on_a_clear_win(settings, expected):
    record, made = shared(
        planned(**settings), lambda order: runs(order, 10, 20), 4, lambda running: running[0]
    )

    assert decide(record).verdict == Verdict.WIN
    assert {stage: stages(made).count(stage) for stage in stages(made)} == expected | {"audit": 1}


def test_the_holdout_is_never_run_on_a_guess():
    ahead = stages(forecast(Sheet(record=planned(holdout="other"))))
    assert "fresh_pairs" in ahead and "holdout_pairs" not in ahead


def test_the_knockouts_order_is_drawn_whole_before_it_runs():
    def sides():
        sheet = posted(Sheet(record=planned(recent=NOISY)))
        sheet = answered(sheet, sheet.orders[0], runs(sheet.orders[0], 10, 20))
        return tuple(order.side for order in forecast(sheet) if order.stage == "knockout")

    drawn = {sides() for _ in range(5)}
    assert len(drawn) > 1 and {(each.count("candidate"), len(each)) for each in drawn} == {(8, 15)}
