"""The answers about notes, and about what the team keeps beside them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict

from limina.app.operations.shapes.projects import Named
from limina.kb import library
from limina.kb.measurement import Verdict


class NoteName(BaseModel):
    id: str
    title: str


class Note(NoteName):
    """Each kind of note adds fields of its own, as in its frontmatter."""

    model_config = ConfigDict(extra="allow")

    path: str
    status: str | None = None
    verdict: Verdict | None = None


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
