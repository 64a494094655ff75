"""The tools that read and write the record."""

from typing import Literal

from pydantic import Field

from limina.action.brief import brief
from limina.action.tools.desk import Desk, Tool
from limina.core import queries
from limina.core.operations import control, guidance, research
from limina.core.store.transaction import Result
from limina.kb.notes import Hypothesis


class Brief(Tool):
    """The mission, where it stands, the team's guidance, what was tried, and the budget left."""

    name = "brief"

    def use(self, desk: Desk) -> Result:
        return {"text": brief(desk.scribe.kb, desk.scribe.store.clock())}


class Search(Tool):
    """Find earlier hypotheses, experiments, findings, lessons and guidance by their words."""

    name = "search"
    query: str

    def use(self, desk: Desk) -> Result:
        return {"hits": queries.search(desk.scribe.store, self.query)}


class Read(Tool):
    """One note in full. An experiment comes with its patch and the end of its output."""

    name = "read"
    id: str = Field(description="Such as H001, E002, F001 or G003.")

    def use(self, desk: Desk) -> Result:
        return queries.artifact(desk.scribe.kb, self.id)


class Hypothesize(Tool):
    """Register a claim before you test it. Returns its id, and similar earlier ones with how they ended."""

    name = "hypothesize"
    title: str
    statement: str = Field(description="The change, the effect that you expect, and the mechanism.")
    refuted_if: str = Field(description="The result that would prove you wrong.")

    def use(self, desk: Desk) -> Result:
        result = desk.write(research.Hypothesize(self.title, self.statement, self.refuted_if))
        hits = queries.search(desk.scribe.store, f"{self.title} {self.statement}", Hypothesis.prefix, limit=6)
        return result | {"similar": [hit for hit in hits if hit["id"] != result["id"]][:5]}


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
    kind: Literal["literature", "lesson", "strategy"]
    title: str
    text: str = Field(description="For literature, include the address of each source.")

    def use(self, desk: Desk) -> Result:
        return desk.write(research.WriteNote(self.kind, self.title, self.text))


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
    then: Literal["continue", "ask", "sleep", "finish"] = "continue"
    text: str = Field(
        default="",
        description="For `ask`, the question. For `finish`: what holds, what failed, what is uncertain.",
    )
    minutes: float = Field(default=30, gt=0, le=7 * 24 * 60, description="How long to `sleep`.")

    def use(self, desk: Desk) -> Result:
        return desk.write(
            control.Checkpoint(self.objective, self.next_step, self.then, self.text, self.minutes)
        )
