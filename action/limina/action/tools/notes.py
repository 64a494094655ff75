"""The tools that read and write the record."""

from typing import Literal

from pydantic import Field

from limina.action import standing_guidance
from limina.action.brief import brief
from limina.action.tools.desk import Desk, Tool
from limina.core.operations import control, guidance, research
from limina.core.store.transaction import Result
from limina.kb.notes import SourceType

RULES_IN_A_REMINDER = 1200


class Brief(Tool):
    """The mission, where it stands, the team's guidance, what was tried, and the budget left."""

    name = "brief"

    def use(self, desk: Desk) -> Result:
        return {"text": brief(desk.scribe.kb, desk.scribe.store.clock())}


class Search(Tool):
    """Find earlier hypotheses, experiments, findings, lessons and guidance, here and in other missions."""

    name = "search"
    query: str

    def use(self, desk: Desk) -> Result:
        return {"hits": desk.library.search(self.query)}


class Read(Tool):
    """One note in full. An experiment comes with its patch and the end of its output."""

    name = "read"
    id: str = Field(description="Such as H001, E002, F001 or G003.")
    mission: int | None = Field(default=None, description="For a hit from another mission: its number.")

    def use(self, desk: Desk) -> Result:
        return desk.library.read(self.id, self.mission)


class Hypothesize(Tool):
    """Register a claim before you test it. Returns its id, and similar earlier ones with how they ended."""

    name = "hypothesize"
    title: str
    statement: str = Field(description="The change, the effect that you expect, and the mechanism.")
    refuted_if: str = Field(description="The result that would prove you wrong.")

    def use(self, desk: Desk) -> Result:
        result = desk.write(research.Hypothesize(self.title, self.statement, self.refuted_if))
        result |= {"similar": desk.library.similar(f"{self.title} {self.statement}", but=result["id"])}
        # An engine drops the start of a long conversation, and with it what the team said there.
        rules = standing_guidance.rules(standing_guidance.said(desk.scribe.kb), RULES_IN_A_REMINDER)
        return result | {"standing_guidance": list(rules.values())} if rules else result


class Observe(Tool):
    """Add what you noticed to an experiment's note. Observations are appended, never edited."""

    name = "observe"
    experiment: str
    text: str

    def use(self, desk: Desk) -> Result:
        return desk.write(research.Observe(self.experiment, self.text))


class Conclude(Tool):
    """Write the finding of a finished experiment, won or lost. The referee adds the numbers."""

    name = "conclude"
    experiment: str
    title: str = Field(description="What was learned, in one line.")
    text: str = Field(
        description="Why it came out so, how far it should generalise, and what is still uncertain."
    )
    supported: bool | None = Field(
        default=None, description="After a `command`: whether the hypothesis held."
    )

    def use(self, desk: Desk) -> Result:
        return desk.write(research.Conclude(self.experiment, self.title, self.text, self.supported))


class WriteNote(Tool):
    """Keep something for later conversations: a source that you read, a lesson, or a change of strategy."""

    name = "note"
    kind: Literal["literature", "lesson", "strategy"] = Field(description="literature, lesson or strategy.")
    title: str
    text: str = Field(description="For literature: what it says, what is useful here, and its limits.")
    sources: list[str] = Field(default=[], description="For literature: the address of each page you read.")
    source_type: SourceType = "OTHER"

    def use(self, desk: Desk) -> Result:
        return desk.write(
            research.WriteNote(self.kind, self.title, self.text, tuple(self.sources), self.source_type)
        )


class Reply(Tool):
    """Answer a message from the team. They see only what you send this way or with `checkpoint`."""

    name = "reply"
    guidance: str = Field(description="The message's id, such as G002.")
    text: str

    def use(self, desk: Desk) -> Result:
        return desk.write(guidance.Reply(self.guidance, self.text))


class Checkpoint(Tool):
    """Say where you stand and what happens next. After `ask`, `sleep` or `finish`, end your turn."""

    name = "checkpoint"
    objective: str | None = Field(default=None, description="What you are working toward now.")
    next_step: str | None = None
    then: Literal["continue", "ask", "sleep", "finish"] = Field(
        default="continue", description="continue, ask, sleep or finish."
    )
    text: str = Field(
        default="",
        description="For `ask`, the question. For `finish`: what holds, what failed, what is uncertain.",
    )
    minutes: float = Field(default=30, gt=0, le=7 * 24 * 60, description="How long to `sleep`.")

    def use(self, desk: Desk) -> Result:
        return desk.write(
            control.Checkpoint(self.objective, self.next_step, self.then, self.text, self.minutes)
        )
