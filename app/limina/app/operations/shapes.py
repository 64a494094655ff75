"""What the operations answer with."""

from datetime import date, datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from limina.core.github.models import Role
from limina.core.resources import Kind
from limina.kb import library
from limina.kb.measurement import Verdict
from limina.kb.notes import GuidanceKind
from limina.kb.state import Outcome, Status, Wait
from limina.kb.usage import Usage


class Me(BaseModel):
    login: str


class ProjectName(BaseModel):
    project: str = Field(description="OWNER/NAME")


class Project(ProjectName):
    url: str | None
    role: Role = Field(description="The caller's.")
    missions: int


class Member(BaseModel):
    login: str
    role: Role


class Resource(BaseModel):
    name: str
    kind: Kind
    value: str | None = Field(default=None, description="Null for a secret.")


class Named(BaseModel):
    name: str


class Template(Named):
    summary: str
    sections: dict[str, str]


class Amounts(BaseModel):
    usd: float
    hours: float
    experiments: int
    tokens: int | None


class Spend(Amounts):
    cost_sources: list[str]


class MissionSummary(ProjectName):
    mission: int
    title: str
    url: str | None = Field(description="Its issue.")
    status: Status
    draft: bool = Field(description="It has not started.")
    outcome: Outcome | None
    waiting_for: Wait | None
    wake_at: datetime | None
    engine: str | None
    goal: str | None
    headline: str | None
    baseline: float | None
    best: float | None
    gain: float | None
    interval: tuple[float, float] | None
    wins: int
    spend: Spend
    budget: Amounts
    next_step: str
    blocker: str | None
    branch: str
    updated: datetime
    seq: int = Field(description="The number of its latest event.")


class Missions(BaseModel):
    items: list[MissionSummary]
    next_cursor: str | None
    unreadable: list[str] = Field(description="Why a project or a mission is missing from this page.")


class Mission(MissionSummary):
    sections: dict[str, str]
    settings: dict[str, Any]


class Receipt(BaseModel):
    mission: int
    status: Status
    text: str | None = None


class GuidanceReceipt(Receipt):
    id: str | None = None
    kind: GuidanceKind | None = None


class BudgetReceipt(Receipt):
    budget: Amounts


class NoteName(BaseModel):
    id: str
    title: str


class Note(NoteName):
    """Each kind of note adds fields of its own, as in its frontmatter."""

    model_config = ConfigDict(extra="allow")

    path: str
    status: str | None = None
    verdict: Verdict | None = None


class Guidance(NoteName):
    kind: GuidanceKind
    status: Literal["pending", "acknowledged"]
    author: str
    received: datetime
    about: str | None
    source: str | None
    text: str


class Run(NoteName):
    engine: str
    model: str | None
    attempt: int
    started: datetime
    ended: datetime | None
    ending: str | None
    turns: int
    usage: Usage


class Review(BaseModel):
    hypotheses: list[Note]
    experiments: list[Note]
    findings: list[Note]
    guidance: list[Note]


class Relation(NoteName):
    relation: Literal["parent", "child", "related"]


class Remark(BaseModel):
    id: str
    author: str
    at: datetime
    text: str


class Revision(BaseModel):
    commit: str
    at: datetime
    summary: str = ""


class FullNote(Note):
    text: str
    tags: list[str]
    patch: str | None = None
    logs: dict[str, str] = {}
    relations: list[Relation]
    backlinks: list[NoteName]
    comments: list[Remark]
    revisions: list[Revision]


class Hit(NoteName):
    mission: int
    status: str
    excerpt: str


class Tags(BaseModel):
    id: str
    tags: list[str]


class TagUse(BaseModel):
    tag: str
    notes: list[str]


class View(library.View, Named):
    model_config = ConfigDict(extra="ignore")


class Source(library.Source, Named):
    model_config = ConfigDict(extra="ignore")


class Tally(BaseModel):
    runs: int
    tokens: int
    usd: float
    experiments: int
    wins: int
    questions: int
    answers: int
    median_seconds_to_answer: float | None


class Day(Tally):
    day: date


class Analytics(BaseModel):
    total: Tally
    days: list[Day]
