"""The comment commands. A new one is one more row in VERBS."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from limina.core.github.models import Role
from limina.core.github.sync import library_commands as library
from limina.core.github.sync import notices
from limina.core.github.sync.hearing import Answer, AskForBudget, Refuse, Remark, TellStatus
from limina.core.github.sync.issue_text import IssueText
from limina.core.github.sync.reading import Part
from limina.core.github.sync.starting import Approve, Start
from limina.core.operations.control import Control
from limina.core.operations.guidance import Steer
from limina.core.operations.review import Rebase, Reject, RequestVerification
from limina.core.operations.runs import Restart
from limina.core.store.store import Store
from limina.core.store.transaction import Operation
from limina.kb.explain import suggestion
from limina.kb.notes import GuidanceKind, identify
from limina.kb.text import shorten


@dataclass(frozen=True)
class Said:
    """A command's `argument`, and what it may need to know. `shown` is what bots had posted before it."""

    source: str
    role: Role
    issue: Callable[[], IssueText]
    default_tip: Callable[[], str]
    store: Store
    shown: tuple[str, ...] = ()
    argument: str = ""


@dataclass(frozen=True)
class Verb:
    """`takes` is how help shows the argument. Brackets make it optional, and TEXT may span lines."""

    takes: str
    does: str
    build: Callable[[Said], Operation]
    owners_only: bool = False


def _guidance(kind: GuidanceKind) -> Callable[[Said], Operation]:
    return lambda said: Steer(said.argument, kind, source=said.source)


def _note(said: Said) -> Operation:
    first, *rest = said.argument.split(maxsplit=1)
    about = first.rstrip(":,") if rest and identify(first.rstrip(":,")) else None
    return Steer(rest[0] if about else said.argument, GuidanceKind.COMMENT, about, said.source)


def _budget(said: Said) -> Operation:
    words = " ".join(said.argument.split())
    return AskForBudget(tuple(re.split(",? ", re.sub(" ?[=:] ?", "=", words))))


VERBS = {
    "start": Verb("", "Make this issue a mission, and start it", lambda said: Start(said.issue())),
    "pause": Verb("", "Interrupt the work, and free the runner", lambda _: Control("pause")),
    "resume": Verb("", "Go on after a pause, a stop or a failure", lambda said: Start(said.issue())),
    "stop": Verb("", "End the work, as closing the issue does", lambda _: Control("stop")),
    "archive": Verb("", "Retire the mission for good (admins)", lambda _: Control("archive"), True),
    "restart": Verb(
        "",
        "Hand over to a new job, with the latest workflow and secrets",
        lambda _: Restart("The work restarts in a fresh job."),
    ),
    "status": Verb("", "Say where the mission stands", lambda _: TellStatus()),
    "steer": Verb("TEXT", "Steer, even while a question is open", _guidance(GuidanceKind.STEER)),
    "answer": Verb("TEXT", "Answer the agent's question", _guidance(GuidanceKind.ANSWER)),
    "interrupt": Verb("TEXT", "Cut the agent's step short, and steer", _guidance(GuidanceKind.INTERRUPT)),
    "blocker": Verb("TEXT", "Tell the agent what stands in the way", _guidance(GuidanceKind.BLOCKER)),
    "approve": Verb(
        "[TEXT]",
        "Approve a posted mission text or a proposal",
        lambda said: Approve(said.argument, said.source, said.shown),
    ),
    "note": Verb("[ID] TEXT", "Keep a remark that is not for the agent", _note),
    "tag": Verb("F002 keep", "Tag a note; `-keep` removes a tag", lambda said: library.tag(said.argument)),
    "view": Verb(
        "NAME",
        "Show a saved search; also `save NAME kind:finding WORDS` and `remove NAME`",
        lambda said: library.view(said.argument, said.store),
    ),
    "source": Verb(
        "add URL",
        "Give the agent a source, and allow its host; also `remove NAME`",
        lambda said: library.source(said.argument),
    ),
    "budget": Verb("usd=50", "Change a limit: usd, hours, experiments or tokens", _budget),
    "reject": Verb("F002", "Take a win out of the pull request", lambda said: Reject(said.argument)),
    "verify": Verb("F002", "Measure a finding again", lambda said: RequestVerification(said.argument)),
    "rebase": Verb(
        "", "Move the work onto the default branch's tip", lambda said: Rebase(said.default_tip())
    ),
    "help": Verb("", "List the commands", lambda _: Answer(help_text())),
}


def help_text() -> str:
    return notices.help_text((f"{name} {verb.takes}".strip(), verb.does) for name, verb in VERBS.items())


def mistake(part: Part) -> str | None:
    """Why a command cannot be understood."""
    if part.slash != "limina":
        return f"`/{part.slash}` did nothing. Did you mean `/limina`?"
    if (verb := VERBS.get(part.verb or "")) is None:
        name = shorten(part.verb or "", 30).replace("`", "")
        return f"There is no command `{name}`. {suggestion(name, VERBS)} `/limina help` lists them."
    if not verb.takes and part.argument.strip(".!") and part.verb != "help":
        return f"`/limina {part.verb}` takes nothing after it. Put guidance on a line of its own."
    given = part.argument or ("TEXT" in verb.takes and part.more)
    if verb.takes and not verb.takes.endswith("]") and not given:
        return f"Something is missing. Write `/limina {part.verb} {verb.takes}`."
    return None


def operations(parts: list[Part], said: Said) -> list[Operation]:
    """What a comment asks for, in order. Prose joins the command that takes TEXT, or else is guidance."""
    found: list[Operation] = []
    prose = ""
    for part in parts:
        if part.verb is None:
            prose = part.more
        elif problem := mistake(part):
            # The words around a mistyped command may not have been meant for the agent.
            return [Refuse(problem + " The rest of the comment was not used." * _says_more(parts))]
        elif (verb := VERBS[part.verb]).owners_only and said.role != Role.OWNER:
            found.append(Refuse(f"Only an admin of the repository can use `/limina {part.verb}`."))
        elif "TEXT" in verb.takes:
            text = "\n".join(filter(None, [part.argument, part.more]))
            found.append(verb.build(replace(said, argument=f"{prose}\n\n{text}".strip())))
            prose = ""
        else:
            found.append(verb.build(replace(said, argument=part.argument.rstrip(".!"))))
            prose = f"{prose}\n\n{part.more}".strip()
    only_quotes = found and all(line.startswith(">") for line in prose.split("\n") if line.strip())
    return found + [Remark(prose, said.source)] * bool(prose and not only_quotes)


def _says_more(parts: list[Part]) -> bool:
    return len(parts) > 1 or bool(parts[0].more)
