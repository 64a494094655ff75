"""Records made by answering the rule's requests from plain functions."""

from itertools import count

from limina.kb.knockout import sides_left
from limina.kb.measurement import Draw, Pair, Sample, Trees
from limina.kb.planning import plan_experiment
from limina.kb.runs import Needed
from limina.kb.settings import Settings
from limina.kb.verdict import next_step

TREES = Trees(baseline="a", base="a", champion="a", candidate="b")
AFTER_A_WIN = Trees(baseline="first", base="first", champion="a", candidate="b")
NOISY = [9.6, 10.4, 10.0, 9.8, 10.2, 10.1, 9.9]
_seeds = count()


def settings(**changes):
    return Settings.model_validate(
        {"goal": "maximize score", "measure": "score", "editable": "src", **changes}
    )


def planned(trees=TREES, recent=(), number=1, earlier=None, options=None, **changes):
    options = {"candidate_number": number, "recent": recent, "earlier": earlier, **(options or {})}
    return plan_experiment(settings(**changes), trees, **options)


def sample(seed, answer):
    """`answer` is a score, a dictionary of metrics, or the text of an error."""
    if isinstance(answer, str):
        return Sample(seed=seed, error=answer)
    return Sample(seed=seed, metrics=answer if isinstance(answer, dict) else {"score": answer})


def play(record, champion, candidate, steps=1000, **by_stage):
    """Each arm is an answer, or a list of them that repeats. `by_stage` gives both arms for one stage."""
    for _ in range(steps):
        if not isinstance(needed := next_step(record), Needed):
            break
        held = getattr(record, needed.stage)
        index = len(held) if isinstance(held, list) else 0
        arms = by_stage.get(needed.stage, (champion, candidate))
        old, new = (arm[index % len(arm)] if isinstance(arm, list) else arm for arm in arms)
        seed = next(_seeds)
        if needed.stage == "first_run":
            value = sample(seed, new)
        elif needed.stage == "control_run":
            value = sample(record.first_run.seed, old)
        elif needed.stage == "knockout":
            side = sides_left(record)[-(index % 2)]  # The sides take turns, the candidate first.
            value = [*held, Draw(side=side, run=sample(seed, new if side == "candidate" else old))]
        else:
            value = [*held, Pair(first="champion", champion=sample(seed, old), candidate=sample(seed, new))]
        record = record.model_copy(update={needed.stage: value})
    return record
