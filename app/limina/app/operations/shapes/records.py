"""The answers about what a mission has recorded."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel

from limina.app.operations.shapes.library import Note, NoteName
from limina.kb.notes import GuidanceKind
from limina.kb.usage import Usage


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


class Hit(NoteName):
    mission: int
    status: str
    excerpt: str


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
