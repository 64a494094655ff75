"""The answers about missions, and the receipts for what is asked of them."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from limina.app.operations.shapes.projects import Named, ProjectName
from limina.kb.notes import GuidanceKind
from limina.kb.state import Outcome, Status, Wait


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
