"""What stood between a win and a false result, and what did not, from the plan that it was measured by."""

from limina.core.views import facts
from limina.core.views.inert import code, inline
from limina.core.views.markdown import bullets, paragraphs, section
from limina.kb.measurement import Measurement
from limina.kb.notes import Experiment
from limina.kb.reader import Kb
from limina.kb.text import shorten

_DUEL = (
    "won a duel of paired runs, each pair on one machine. Fresh pairs that came after it give the figures."
)
_KNOCKOUT = (
    "won a knockout of single runs in a shuffled order, and then had to win each of six fresh pairs, "
    "which also give the figures. Each pair ran on one machine."
)
_ASSUMED = "won with the same two values in three pairs of runs, which give the figures."


def protection(kb: Kb, wins: list[Experiment]) -> str:
    """A protection is claimed only if every one of `wins` had it."""
    records = {note.id: kb.measurement(note.id) for note in wins}
    each = [_of_one(kb, note, records[note.id]) for note in wins]
    held = [line for line in each[0][0] if all(line in protected for protected, _ in each)]
    gaps = list(dict.fromkeys(line for _, exposed in each for line in exposed))
    ways: dict[str, list[str]] = {}
    for name, record in records.items():
        ways.setdefault(_way_of(record), []).append(name)
    held[1:1] = [f"{', '.join(names)} {way}" for way, names in ways.items()]
    if _ASSUMED in ways:
        gaps.append(
            "The mission says `deterministic: true`. Code that adds chance can pass three pairs by luck."
        )
    if _KNOCKOUT in ways and kb.mission.settings.parallel > 1:
        gaps.append("With `parallel`, a knockout's runs can be on different runners. Only pairs share one.")
    return paragraphs(bullets(held), section("**Not protected**", bullets(gaps)))


def _way_of(win: Measurement) -> str:
    """Only a knockout ends without `fresh_pairs`, and only an assumption with one."""
    return {0: _KNOCKOUT, 1: _ASSUMED}.get(len(win.fresh_pairs), _DUEL)


def _of_one(kb: Kb, note: Experiment, record: Measurement) -> tuple[list[str], list[str]]:
    evaluator, rule = record.plan.evaluator, record.plan.rule
    held = [
        "The patch and the decision rule were recorded before anything ran.",
        f"Only {_listed(kb.mission.settings.editable_paths)} could change.",
    ]
    gaps = [f"**{inline(caveat)}**: {facts.CAVEATS.get(caveat, '')}" for caveat in note.caveats]
    if evaluator.outputs:
        held.append(f"Scoring ran no candidate code: `measure` got only {_listed(evaluator.outputs)}.")
    elif evaluator.measure:
        gaps.append(
            "There are no `outputs`, so `measure` ran in the candidate's checkout. Code that it imports "
            "can tamper with the score. Read the patch with that in mind."
        )
    else:
        gaps.append(
            "There is no `measure` and no `outputs`, so nothing scored what `run` produced. The referee "
            "takes `seconds` and `peak_mb` itself; the candidate's code can tamper with any other metric."
        )
    if evaluator.hidden and not note.caveats:
        held.append(f"The agent could not see {_listed(evaluator.hidden)}.")
    if evaluator.checks:
        held.append(f"The checks passed: {_listed(evaluator.checks)}.")
    else:
        gaps.append("There are no `checks`, so nothing tested that the code still works.")
    if rule and rule.keep:
        held.append(f"The guards held: {_listed([str(guard) for guard in rule.keep])}.")
    if evaluator.holdout:
        held.append("Each win also passed the holdout, of which the agent learns only pass or fail.")
    else:
        gaps.append("There is no `holdout`, so a gain may be particular to the data that was measured.")
    if kb.state.approved_proposal:
        gaps.append("The agent wrote the settings and the evaluator. A person approved them.")
    return held, gaps


def _listed(items: list[str]) -> str:
    return ", ".join(code(shorten(item, 200)) for item in items)
