"""The referee's figures as Markdown. They never appear without their caveats."""

from collections.abc import Iterable, Sequence

from limina.core.views import facts
from limina.core.views.headline import change, gain_within
from limina.core.views.inert import inline
from limina.core.views.markdown import Links, paragraphs, table
from limina.kb.measurement import Verdict
from limina.kb.notes import Experiment
from limina.kb.reader import Kb
from limina.kb.text import number, shorten

_ICONS = {
    Verdict.WIN: "✅",
    Verdict.NO_GAIN: "❌",
    Verdict.INCONCLUSIVE: "❔",
    Verdict.INVALID: "🚫",
    Verdict.RECORDED: "📝",
    None: "⏳",
}


def verdict(note: Experiment) -> str:
    icon = _ICONS[note.verdict] if note.kind else "📎"
    return f"{icon} {facts.verdict_name(note)}".replace(" ", "\u00a0")


def standing(kb: Kb) -> str:
    """Baseline → best, with its interval and the target."""
    goal, found = kb.mission.settings.goal, kb.state.standing
    if goal is None or found is None:
        return inline(facts.unmeasured(kb))
    shown = change(found.baseline, found.best)
    if found.gain is None:
        shown = f"{number(found.baseline)} at the baseline"
    notes = [f"{'Higher' if goal.maximize else 'Lower'} is better.", *facts.standing_notes(kb)]
    return paragraphs(f"### {inline(goal.metric)} {shown}", " ".join(notes))


def warning(caveats: Sequence[str]) -> str:
    lines = [f"> **{inline(caveat)}**: {facts.CAVEATS.get(caveat, '')}" for caveat in caveats]
    return "> [!WARNING]\n" + "\n>\n".join(lines) if lines else ""


def all_caveats(kb: Kb, results: Iterable[Experiment] = ()) -> list[str]:
    """Those of `results`, and of every win that the champion stands on."""
    wins = (kb.note(win.experiment, Experiment) for win in facts.kept_wins(kb.state))
    return facts.caveats(kb.state, [*results, *wins])


def values(note: Experiment) -> str:
    return "" if note.champion is None or note.candidate is None else change(note.champion, note.candidate)


def gain(note: Experiment) -> str:
    return f"Gain {gain_within(note.gain, note.interval)}" if note.gain is not None and note.interval else ""


def experiments(kb: Kb, notes: Iterable[Experiment], links: Links) -> str:
    """Two columns, so that it reads on a phone."""
    rows = ((f"{links.note(note)} {inline(shorten(note.title, 120))}", _result(kb, note)) for note in notes)
    return table(("Experiment", "Result"), rows)


def _result(kb: Kb, note: Experiment) -> str:
    """A win's interval says more than its reason; for the rest, the reason matters."""
    remark = f"{gain(note)}." if note.verdict == Verdict.WIN else inline(shorten(note.reason or "", 240))
    small = " ".join(
        filter(None, [remark, *(f"⚠️ {inline(caveat)}" for caveat in facts.remarks(kb.state, note))])
    )
    return f"**{verdict(note)}** {values(note)}" + f"<br><sub>{small}</sub>" * bool(small)


def revisions(kb: Kb, note: Experiment) -> str:
    return table(facts.REVISION_COLUMNS, ([*map(inline, row)] for row in facts.revisions(kb, note)))
