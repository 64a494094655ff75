"""What the supervisor needs from an engine."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Literal, Protocol

from limina.action.sandbox.protocol import Access, Room, Sandbox
from limina.kb.errors import LiminaError


class FailureKind(StrEnum):
    TRANSIENT = "transient"
    CREDENTIAL = "credential"
    NO_CREDIT = "no credit"
    OVERFLOW = "overflow"
    SPOILED = "spoiled"  # the provider can no longer read something in the conversation
    DECLINED = "declined"
    BUDGET = "budget"
    OTHER = "other"


class EngineFailure(LiminaError):
    """A turn that ended in an error. The message names the cause and the fix."""

    def __init__(self, kind: FailureKind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class TranscriptRejected(EngineFailure):
    """Opening could not resume the conversation. Open again without `resume`."""

    def __init__(self, message: str) -> None:
        super().__init__(FailureKind.OTHER, message)


@dataclass(frozen=True)
class Activity:
    """Something that the agent said or did, for the live progress. `detail` tells like actions apart."""

    kind: Literal["text", "command", "edit", "tool"]
    text: str
    detail: str = field(default="", compare=False)


class Receipts(Protocol):
    """How an engine tells what the model has really had."""

    def heard(self, text: str) -> None:
        """A prompt or guidance is in the conversation, and goes out with the next request."""

    def answered(self) -> None:
        """The model has responded to all that was heard."""


class NoReceipts:
    def heard(self, text: str) -> None:
        pass

    def answered(self) -> None:
        pass


@dataclass(frozen=True)
class Transcript:
    """All that an engine needs to resume a conversation in a fresh HOME."""

    id: str
    path: str
    content: bytes


@dataclass(frozen=True)
class Endpoint:
    """One of the supervisor's servers, and the token that confined code shows to it."""

    socket: Path
    token: str


@dataclass(frozen=True)
class Conversation:
    """All that a model engine starts from. `room.checkout` is the agent's workspace.

    A resumed conversation keeps the `instructions` that it began with, so what changes belongs in a prompt.
    """

    sandbox: Sandbox
    room: Room
    access: Access
    instructions: str
    tools: Endpoint
    model_proxy: Endpoint
    model: str | None = None
    resume: Transcript | None = None
    receipts: Receipts = field(default_factory=NoReceipts)


class Engine(Protocol):
    """`turn` blocks; the other methods may be called from any thread meanwhile."""

    @property
    def model(self) -> str | None:
        """The model in use, once the engine has named it."""

    def turn(self, prompt: str, report: Callable[[Activity], None]) -> str:
        """Run one response loop and return the agent's last message. Raises EngineFailure."""

    def steer(self, text: str) -> bool:
        """Get `text` to the model now, within the running turn. False if no turn took it.

        It does not wait. If the turn fails or is interrupted first, the text is dropped and never `heard`.
        """

    def interrupt(self) -> None:
        """End the running turn, and the commands that it started."""

    def suspended(self) -> AbstractContextManager[None]:
        """Keep the agent's processes from running, so that they cannot disturb a measurement."""

    def take_blocked_hosts(self) -> tuple[str, ...]: ...

    def transcript(self) -> Transcript | None: ...
