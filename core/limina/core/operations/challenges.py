"""Second opinions on a win or on the direction. They advise, and change no verdict."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from limina.core.headway import HEADWAY, headway_of
from limina.core.operations.control import wait_for
from limina.core.operations.missions import status_of
from limina.core.store.transaction import Result, Transaction
from limina.kb.notes import ChallengeReview, Decision, Experiment, StrategicReview
from limina.kb.reader import Kb
from limina.kb.state import Status
from limina.kb.text import clean, quote, shorten

CHALLENGE_SECTIONS = (
    "Summary",
    "Critical Issues",
    "Alternative Explanations",
    "What Still Looks Solid",
    "Recommendations",
)
STRATEGY_SECTIONS = ("Current Ceiling", "Direction Decision", "Next Steps")
MAX_SECTION = 8000
_HEADINGS = {heading.lower(): heading for heading in CHALLENGE_SECTIONS + STRATEGY_SECTIONS}
_NAMES = "|".join(_HEADINGS)
# `## Summary`, `**Summary:** ...` or `2. Summary: ...`
_HEADING = re.compile(rf"^[#*\d. ]*({_NAMES})(?:\**:\**|[* ]*$)", re.IGNORECASE | re.MULTILINE)


def read_review(answer: str) -> dict[str, str]:
    """The sections of a reviewer's answer. Without a summary, the opening words stand in."""
    opening, *parts = _HEADING.split(clean(answer))
    sections: dict[str, str] = {}
    for heading, text in zip(parts[::2], parts[1::2], strict=True):
        name = _HEADINGS[heading.lower()]
        sections[name] = f"{sections.get(name, '')}\n\n{text.strip()}".strip()
    sections["Summary"] = sections.get("Summary") or opening.strip() or "The reviewer gave no summary."
    return {name: _cut(text) for name, text in sections.items() if text}


def decision_in(text: str) -> Decision | None:
    """Only the opening word counts, so that "do not stop" is no advice to stop."""
    first = re.sub(r"^\W*(decision\W*)?", "", text.lower())
    decisions: tuple[Decision, ...] = ("continue", "pivot", "stop")
    return next((word for word in decisions if re.match(rf"{word}\b", first)), None)


def unreviewed_wins(kb: Kb) -> list[Experiment]:
    """A change that was measured again keeps its review."""
    wins = ([kb.note(name, Experiment) for name in win.experiments] for win in kb.state.open_wins)
    return [
        notes[-1]
        for notes in wins
        if not any(link.startswith(ChallengeReview.prefix) for note in notes for link in note.links)
    ]


@dataclass(frozen=True)
class ReviewWin:
    experiment: str
    reviewer: str
    answer: str

    def apply(self, kb: Transaction) -> Result:
        note = kb.note(self.experiment, Experiment)
        review = _challenge(kb, self.reviewer, read_review(self.answer), note.title, note.id)
        return {"ids": [review.id]}


@dataclass(frozen=True)
class ReviewDirection:
    """Without an `answer` the review could not be had, and the mission goes on as if it said continue."""

    reviewer: str
    answer: str | None

    def apply(self, kb: Transaction) -> Result:
        headway, sections = headway_of(kb), read_review(self.answer or "")
        trouble, decision = headway.trouble, decision_in(sections.get("Direction Decision", ""))
        headway.note_review(stop=decision == "stop")
        kb.write(HEADWAY, headway)
        if self.answer is None:
            return {"ids": []}
        challenge = _challenge(kb, self.reviewer, sections, "The mission's direction", None)
        strategy = StrategicReview(
            title=(decision or "no decision").capitalize(),
            created=kb.now.date(),
            scope=trouble,
            challenge_review=challenge.id,
            decision=decision,
            sections={"Executive Summary": challenge.sections["Summary"]}
            | _quoted(sections, STRATEGY_SECTIONS),
        )
        kb.add(strategy)
        advice = f"advises to {decision}" if decision else "reached no decision"
        kb.emit("strategic_review", f"{trouble}. {strategy.id} {advice}.", strategy.id)
        return {"ids": [challenge.id, strategy.id]}


@dataclass(frozen=True)
class AskForDirection:
    """Nothing happens if a person has spoken or acted meanwhile."""

    def apply(self, kb: Transaction) -> Result:
        headway = headway_of(kb)
        if kb.state.status == Status.RUNNING and not kb.state.pending and headway.calls_for:
            review = next(kb.newest(StrategicReview), None)
            advice = ""
            if review and review.decision:
                steps = shorten(review.text("Next Steps"), 500)
                advice = f" The latest review, {review.id}, advised to {review.decision}. {steps}".rstrip()
            question = "Which direction should it take? Answer, or stop the mission."
            wait_for(
                kb, "answer", f"{headway.trouble}, even after a look at its strategy.{advice} {question}"
            )
            headway.start_over()
            kb.write(HEADWAY, headway)
        return status_of(kb)


def _challenge(
    kb: Transaction, reviewer: str, sections: Mapping[str, str], target: str, target_id: str | None
) -> ChallengeReview:
    review = ChallengeReview(
        title=f"Challenge to {target_id or 'the direction'}",
        created=kb.now.date(),
        target=target,
        target_id=target_id,
        requested_by="limina",
        reviewer=reviewer,
        sections=_quoted({"Critical Issues": "The reviewer did not say.", **sections}, CHALLENGE_SECTIONS),
    )
    kb.add(review)
    kb.emit("challenge_review", f"{review.id} {review.title}: {shorten(sections['Summary'], 300)}", review.id)
    return review


def _quoted(sections: Mapping[str, str], headings: tuple[str, ...]) -> dict[str, str]:
    return {heading: quote(sections[heading]) for heading in headings if heading in sections}


def _cut(text: str) -> str:
    return text if len(text) <= MAX_SECTION else f"{text[:MAX_SECTION]}\n\n[The rest is cut.]"
