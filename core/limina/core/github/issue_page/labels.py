"""The labels that show a mission's status. They authorise nothing."""

from typing import NamedTuple

from limina.kb.state import Status


class Label(NamedTuple):
    name: str
    color: str
    description: str


STATUS_LABELS = {
    Status.CREATED: Label("limina:created", "d0d7de", "This mission has not started"),
    Status.RUNNING: Label("limina:running", "0969da", "Limina is working on this mission"),
    Status.WAITING: Label("limina:waiting", "fbca04", "This mission waits for a person, or for its time"),
    Status.PAUSED: Label("limina:paused", "afb8c1", "Comment /limina resume to go on"),
    Status.STOPPED: Label("limina:stopped", "6e7781", "A person ended this mission"),
    Status.FAILED: Label("limina:failed", "cf222e", "Fix the cause, then comment /limina resume"),
    Status.COMPLETE: Label("limina:complete", "1a7f37", "The findings are ready to review"),
    Status.ARCHIVED: Label("limina:archived", "eaeef2", "This mission is put away"),
}
