"""The numbered notes. A note's fields are its frontmatter, in Limina's format."""

import re
from collections.abc import Iterable
from datetime import date, datetime
from enum import StrEnum
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from limina.kb.document import render_document
from limina.kb.links import link, wikilinks
from limina.kb.measurement import Verdict
from limina.kb.text import escape, unquote
from limina.kb.usage import Usage

Text = Annotated[str, StringConstraints(min_length=1)]
NOT_REFEREED = "imported, not refereed"
Level = Literal["HIGH", "MEDIUM", "LOW"]
SourceType = Literal["PAPER", "BLOG", "REPO", "BENCHMARK", "SURVEY", "OTHER"]
Decision = Literal["continue", "pivot", "stop"]
_ID = re.compile(r"([A-Z]+)([0-9]{1,9})")


def qualified(claim: str, imported: bool) -> str:
    """With the warning that must go wherever an imported note's claim does."""
    return claim if not imported else f"{claim} ({NOT_REFEREED})" if claim else NOT_REFEREED


class Note(BaseModel):
    model_config = ConfigDict(extra="allow", allow_inf_nan=False, defer_build=True)

    prefix: ClassVar[str]
    folder: ClassVar[str]
    type_name: ClassVar[str]
    shows_date: ClassVar[bool] = False

    id: str = ""
    created: date | None = None
    title: str = Field(default="", exclude=True)
    path: str = Field(default="", exclude=True)
    sections: dict[str, str] = Field(default={}, exclude=True)

    @property
    def parents(self) -> list[str]:
        return []

    @property
    def imported(self) -> bool:
        return (self.model_extra or {}).get("refereed") == "false"

    @property
    def label(self) -> str:
        return qualified(self.id, self.imported)

    @property
    def links(self) -> list[str]:
        return wikilinks(self.sections.get("Links", ""))

    def text(self, heading: str) -> str:
        """The words in a quoted section."""
        return unquote(self.sections.get(heading, ""))

    def append(self, heading: str, text: str, separator: str = "\n\n") -> None:
        self.sections[heading] = f"{self.sections.get(heading, '')}{separator}{text}".lstrip("\n")

    def link_to(self, other: "Note") -> None:
        if other.id not in self.links:
            self.append("Links", link(self.path, other.id, other.path), "\n")

    def render(self) -> str:
        fields = self.model_dump(mode="json", exclude_none=True)
        meta = {"id": self.id, "aliases": [self.id], "type": self.type_name}
        meta |= {key: value for key, value in fields.items() if value != []}
        sections = dict(sorted(self.sections.items(), key=lambda section: section[0] == "Links"))
        preamble = f"> **Date**: {self.created}" if self.shows_date else ""
        return render_document(meta, f"{self.id} — {escape(self.title)}", sections, preamble)


class Hypothesis(Note):
    prefix, folder, type_name = "H", "research/hypotheses", "hypothesis"

    created: date
    status: Literal["PROPOSED", "TESTING", "CONFIRMED", "REJECTED"]


class Figures(BaseModel):
    """The referee's decision, as an experiment and its finding repeat it."""

    model_config = ConfigDict(defer_build=True)

    verdict: Verdict | None = None
    reason: str | None = None
    metric: str | None = None
    champion: float | None = None
    candidate: float | None = None
    gain: float | None = None
    interval: tuple[float, float] | None = None
    runs: int | None = None


class Experiment(Figures, Note):
    prefix, folder, type_name = "E", "research/experiments", "experiment"

    created: date
    status: Literal["DESIGNED", "RUNNING", "COMPLETED", "FAILED"]
    hypothesis: Text
    also_tests: list[str] = []
    kind: Literal["duel", "quick", "probe", "confirm"] | None = None
    base: str | None = None
    stands_on: list[str] = []
    patch_sha256: str | None = None
    samples_sha256: str | None = None
    caveats: list[str] = []

    @property
    def parents(self) -> list[str]:
        return [self.hypothesis, *self.also_tests]

    @property
    def has_evidence(self) -> bool:
        """Whether it claims to be the referee's, and so must have samples that bear it out."""
        return self.kind is not None or self.verdict is not None

    @property
    def finished(self) -> bool:
        return self.status in ("COMPLETED", "FAILED")


class Finding(Figures, Note):
    prefix, folder, type_name = "F", "research/findings", "finding"

    created: date
    hypothesis: Text
    experiment: Text
    impact: Literal["CRITICAL", "HIGH", "MEDIUM", "LOW"]

    @property
    def parents(self) -> list[str]:
        return [self.hypothesis, self.experiment]


class Literature(Note):
    prefix, folder, type_name = "L", "research/literature", "literature"

    source_type: SourceType
    relevance: Level
    date_reviewed: date


class ChallengeReview(Note):
    prefix, folder, type_name, shows_date = "CR", "reports", "challenge-review", True

    created: date
    target: Text
    target_id: str | None = None
    requested_by: Text
    reviewer: Text

    @property
    def parents(self) -> list[str]:
        return [self.target_id] if self.target_id else []


class StrategicReview(Note):
    prefix, folder, type_name, shows_date = "SR", "reports", "strategic-review", True

    created: date
    scope: Text
    challenge_review: Text
    # A Decision, or any text in a kb that was written elsewhere.
    decision: str | None = None

    @property
    def parents(self) -> list[str]:
        return [self.challenge_review]


class Lesson(Note):
    prefix, folder, type_name = "N", "lessons", "lesson"

    kind: Literal["lesson", "strategy"] = "lesson"


class GuidanceKind(StrEnum):
    STEER = "STEER"
    INTERRUPT = "INTERRUPT"
    ANSWER = "ANSWER"
    APPROVAL = "APPROVAL"
    COMMENT = "COMMENT"
    BLOCKER = "BLOCKER"


class Guidance(Note):
    """`source` is the address of the comment that it came from."""

    prefix, folder, type_name = "G", "guidance", "guidance"

    kind: GuidanceKind
    status: Literal["pending", "acknowledged"]
    author: str
    received: datetime
    about: str | None = None
    source: str | None = None


class Run(Note):
    prefix, folder, type_name = "R", "runs", "run"

    engine: str
    model: str | None = None
    attempt: int
    conversation: Literal["fresh", "resumed"] | None = None
    started: datetime
    ended: datetime | None = None
    ending: str | None = None
    turns: int = 0
    usage: Usage = Usage()


LIMINA_KINDS: tuple[type[Note], ...] = (
    Hypothesis,
    Experiment,
    Finding,
    Literature,
    ChallengeReview,
    StrategicReview,
)
_OUR_KINDS: tuple[type[Note], ...] = (Lesson, Guidance, Run)
KINDS = {kind.prefix: kind for kind in LIMINA_KINDS + _OUR_KINDS}


def note_id(kind: type[Note], number: int) -> str:
    return f"{kind.prefix}{number:03d}"


def highest_numbers(ids: Iterable[str]) -> dict[str, int]:
    """For each prefix among `ids`."""
    highest: dict[str, int] = {}
    for name in ids:
        prefix = name.rstrip("0123456789")
        highest[prefix] = max(highest.get(prefix, 0), int(name.removeprefix(prefix)))
    return highest


def identify(text: str) -> tuple[type[Note], str] | None:
    """The kind and the id that `text` names: `h1` is H001."""
    match = _ID.fullmatch(text.strip().upper())
    if not match or match[1] not in KINDS:
        return None
    return KINDS[match[1]], note_id(KINDS[match[1]], int(match[2]))
