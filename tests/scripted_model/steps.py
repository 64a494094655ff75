"""What the scripted model can do with one request, in words that fit either engine."""

import copy
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Tokens:
    """The usage that a reply reports. `input` is without `cached`; `output` includes `reasoning`."""

    input: int = 100
    output: int = 10
    cached: int = 0
    reasoning: int = 0


class Step:
    tokens = None

    def using(self, **counts):
        """This step with its own usage: `Say("Hi").using(input=5000, output=200)`."""
        step = copy.copy(self)
        step.tokens = Tokens(**counts)
        return step


@dataclass
class Say(Step):
    """Answer with text, which ends the turn."""

    text: str


@dataclass
class Shell(Step):
    """Run a command in the engine's own shell tool, and wait for it."""

    command: str


@dataclass(init=False)
class Call(Step):
    """Call a tool of the MCP server `limina`."""

    tool: str
    arguments: dict

    def __init__(self, tool, /, **arguments):
        self.tool, self.arguments = tool, arguments


@dataclass
class Fail(Step):
    """Answer with an HTTP error, in the provider's format.

    `kind` is "no credit" or "overflow", which the status alone does not tell; each provider then has its
    own status: `Fail(kind="overflow")`.
    """

    status: int | None = None
    kind: str | None = None
    message: str = "The scripted model failed."
    retry_after: int | None = None


@dataclass
class Stall(Step):
    """Begin a reply, keep it open for `seconds` or until the client hangs up, then end it as `then`."""

    seconds: float
    then: Step = field(default_factory=lambda: Say("That took a while."))
