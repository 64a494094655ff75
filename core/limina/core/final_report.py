"""`reports/REPORT.md`: the agent's final account, followed by what the record itself shows."""

from collections.abc import Iterable
from itertools import islice

from limina.core import budget
from limina.core.views.headline import headline
from limina.kb import layout
from limina.kb.document import render_document
from limina.kb.links import fixed_links, relative
from limina.kb.measurement import Verdict
from limina.kb.notes import ChallengeReview, Experiment, Hypothesis, Literature, Note
from limina.kb.reader import Kb
from limina.kb.text import escape, quote, shorten

MOST_LISTED = 100


def final_report(kb: Kb, account: str) -> str:
    state, hypotheses = kb.state, list(islice(kb.newest(Hypothesis), 10 * MOST_LISTED))
    wins = [kb.note(win.experiment, Experiment) for win in reversed(state.wins) if win.fate != "rejected"]
    reviews = (kb.note(name, ChallengeReview) for win in wins for name in win.links if name.startswith("CR"))
    result = [headline(kb), "The target is met." if state.outcome == "target_met" else None]
    result.append(f"Used: {budget.summary(state, state.updated)}.")

    def ended(*statuses: str) -> str:
        return _listed(_line(note, _outcome(kb, note)) for note in hypotheses if note.status in statuses)

    sections = {
        "Result": "\n\n".join(escape(line) for line in result if line),
        "Wins": _listed(_line(note, note.reason or "") for note in wins),
        "Critical Issues In Reviews": _listed(_line(note, note.text("Critical Issues")) for note in reviews),
        "Confirmed": ended("CONFIRMED"),
        "Rejected": ended("REJECTED"),
        "Left Open": ended("PROPOSED", "TESTING"),
        "Sources": _listed(_line(note, "") for note in kb.newest(Literature)),
        "Links": fixed_links(layout.REPORT, "CHALLENGE", "ACTIVE"),
    }
    written = {name: text for name, text in sections.items() if text}
    return render_document({"type": "report"}, f"Report: {escape(kb.mission.title)}", written, quote(account))


def last_test(kb: Kb, hypothesis: Hypothesis) -> Experiment | None:
    """The experiment that says most about how a hypothesis ended: its latest win, else its latest."""
    names = [name for name in hypothesis.links if name.startswith(Experiment.prefix)]
    tests = [note for name in reversed(names[-20:]) if isinstance(note := kb.find(name), Experiment)]
    return next((note for note in tests if note.verdict == Verdict.WIN), tests[0] if tests else None)


def _outcome(kb: Kb, hypothesis: Hypothesis) -> str:
    test = last_test(kb, hypothesis)
    return f"{test.id} is {test.verdict or test.status}." if test else "Never tested."


def _line(note: Note, remark: str) -> str:
    link = f"[{note.label}]({relative(layout.REPORT, note.path)})"
    return f"- {link} {escape(note.title.rstrip('.'))}. {escape(shorten(remark, 400))}".rstrip()


def _listed(lines: Iterable[str]) -> str:
    kept = list(islice(lines, MOST_LISTED + 1))
    return "\n".join(kept[:MOST_LISTED] + ["- Older ones are left out here."] * (len(kept) > MOST_LISTED))
