"""Whether a mission is getting anywhere. It is kept on the branch, so a new run does not forget."""

import hashlib
from enum import IntEnum
from typing import Literal

from limina.kb.measurement import Verdict
from limina.kb.notes import Experiment, Guidance, note_id
from limina.kb.reader import Kb
from limina.kb.record import Record

HEADWAY = "runs/headway.json"
LOSSES_IN_A_PLATEAU = 5
PLATEAUS_BEFORE_ASKING = 3
REMEMBERED_EXPERIMENTS = 100


class Idleness(IntEnum):
    """What a turn counts for. A mission has stalled once these add up to STUCK with no new evidence."""

    NONE = 0
    BUSY = 1
    EMPTY = 4
    STUCK = 8


class Headway(Record):
    """`evidence` counts the valid experiments that were no repeat; `tried` has the latest ones' marks."""

    examined: int = 0
    guidance: int = 0
    evidence: int = 0
    tried: list[str] = []
    idle: int = 0
    reviewed: bool = False
    losses: int = 0
    plateaus: int = 0

    @property
    def stalled(self) -> bool:
        return self.idle >= Idleness.STUCK

    @property
    def calls_for(self) -> Literal["review", "question"] | None:
        if self.stalled:
            return "question" if self.reviewed else "review"
        if self.losses >= LOSSES_IN_A_PLATEAU:
            return "question" if self.reviewed or self.plateaus >= PLATEAUS_BEFORE_ASKING else "review"
        return None

    @property
    def trouble(self) -> str:
        if self.stalled:
            return "The agent's latest work added no evidence"
        return "The latest experiments have all failed to win"

    def note_review(self, *, stop: bool) -> None:
        """After advice to stop, one more loss is enough to ask the team."""
        if self.losses >= LOSSES_IN_A_PLATEAU:
            self.losses, self.plateaus = 0, self.plateaus + 1
        if stop:
            self.losses, self.plateaus = LOSSES_IN_A_PLATEAU - 1, PLATEAUS_BEFORE_ASKING
        self.idle, self.reviewed = 0, True

    def start_over(self) -> None:
        self.idle, self.reviewed, self.losses, self.plateaus = 0, False, 0, 0


def headway_of(kb: Kb) -> Headway:
    """The stored record, brought up to date with the experiments and the guidance since."""
    headway, counts = kb.record(HEADWAY, Headway) if kb.files.read(HEADWAY) else Headway(), kb.state.counts
    latest = counts.get(Experiment.prefix, 0)
    for number in range(max(headway.examined, latest - 10 * REMEMBERED_EXPERIMENTS) + 1, latest + 1):
        if (name := note_id(Experiment, number)) in kb.state.measuring:
            break
        headway.examined = number
        if isinstance(note := kb.find(name), Experiment) and note.verdict:
            _count(headway, note, _mark(kb, note))
    if (guidance := counts.get(Guidance.prefix, 0)) != headway.guidance:
        headway.guidance, headway.idle, headway.reviewed, headway.plateaus = guidance, 0, False, 0
    return headway


def _count(headway: Headway, note: Experiment, mark: str) -> None:
    if note.verdict != Verdict.INVALID and mark not in headway.tried:
        headway.tried = [*headway.tried, mark][-REMEMBERED_EXPERIMENTS:]
        headway.evidence, headway.idle, headway.reviewed = headway.evidence + 1, 0, False
    if note.verdict == Verdict.WIN:
        headway.start_over()
    elif note.kind == "duel":
        headway.losses += 1


def _mark(kb: Kb, note: Experiment) -> str:
    """The same for two experiments that ran the same thing on the same code."""
    probe = kb.measurement(note.id).plan.probe if note.kind == "probe" else None
    what = (note.kind, note.base, note.stands_on, note.patch_sha256, probe and probe.model_dump_json())
    return hashlib.sha256(repr(what).encode()).hexdigest()[:12]
