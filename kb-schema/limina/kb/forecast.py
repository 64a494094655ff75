"""Which orders are worth running now: those that the rule will ask for if the candidate goes on winning.

The rule itself is played forward on imagined runs. A wrong guess only wastes a runner's time, because
an order counts only once the rule does ask for it.
"""

from limina.kb.measurement import Measurement, Pair, Rule, Sample
from limina.kb.orders import (
    AUDIT,
    AUDITED_STAGES,
    CHECKS,
    Answer,
    Order,
    Place,
    Sheet,
    extended,
    new_order,
    order_for,
    place_of,
)
from limina.kb.runs import Needed
from limina.kb.scoring import outcomes
from limina.kb.verdict import next_step

MOST_AHEAD = 256
_FAR = 1e200  # Beyond any metric, so an imagined run never contradicts a real one.


def forecast(sheet: Sheet) -> list[Order]:
    """The orders without an answer, the most urgent first. Those that the sheet lacks are newly drawn."""
    sheet = sheet.counted()
    record, placed, ahead = sheet.record, sheet.placed, dict[Place, Order]()

    def ordered(place: Place) -> Order:
        order = placed[place] = placed.get(place) or new_order(record, place, placed.values())
        return ahead.setdefault(place, order)

    if not isinstance(now := next_step(record), Needed):
        return []
    if record.plan.evaluator.checks and not record.plan.probe:
        ordered(CHECKS)
    while isinstance(needed := next_step(record), Needed) and len(ahead) < MOST_AHEAD:
        order = order_for(record, needed, placed)
        # The holdout may be tried only a few times, so never on a guess.
        if needed.stage == "holdout_pairs" != now.stage:
            order = new_order(record, place_of(record, needed), placed.values())
        else:
            order = ordered(order.place if order else place_of(record, needed))
        if order.answer and order.answer.ends_it:
            break
        if order.stage in AUDITED_STAGES:
            ordered(AUDIT)
        if order.answer is None and order.stage in ("first_run", "control_run") and record.plan.recent:
            record = _without_screen(record)  # Pairs are needed however well the first run does.
            continue
        answer = order.answer or _imagined(sheet, order)
        record = extended(record, needed, order.model_copy(update={"answer": answer}))
    return [order for order in ahead.values() if order.answer is None]


def _without_screen(record: Measurement) -> Measurement:
    plan = record.plan.model_copy(update={"recent": []})
    return record.model_copy(update={"plan": plan, "first_run": None})


def _imagined(sheet: Sheet, order: Order) -> Answer:
    plan = sheet.record.plan
    if plan.probe:
        return Answer(runs=dict.fromkeys(plan.probe.at, Sample(seed=order.seed)))
    assert plan.rule
    like = _won_pair(sheet, plan.rule) if order.stage in AUDITED_STAGES else None
    champion, candidate = (like.champion.metrics, like.candidate.metrics) if like else _far_apart(plan.rule)
    sides = {"champion": champion, "candidate": candidate}
    return Answer(runs={side: Sample(seed=order.seed, metrics=metrics) for side, metrics in sides.items()})


def _won_pair(sheet: Sheet, rule: Rule) -> Pair | None:
    """A deterministic evaluator is done sooner only if the imagined pairs repeat the real ones."""
    answers = ((order.side, order.answer) for order in sheet.orders if order.stage == "pairs")
    pairs = [Pair(first=side, **answer.runs) for side, answer in answers if answer and not answer.ends_it]
    sound = (pair for pair in (*sheet.record.pairs, *pairs) if pair.candidate.error is None)
    return next((pair for pair in sound if outcomes(rule, [pair]) == [1]), None)


def _far_apart(rule: Rule) -> tuple[dict[str, float], dict[str, float]]:
    best = _FAR if rule.goal.maximize else -_FAR
    champion = {guard.metric: 1.0 for guard in rule.keep} | {rule.goal.metric: -best}
    return champion, {guard.metric: guard.limit(1.0) for guard in rule.keep} | {rule.goal.metric: best}
