"""What the bot says in answer to a comment. Each text is Markdown that can be posted as it is."""

import re
from collections.abc import Iterable
from datetime import datetime

from limina.core import budget
from limina.core.views.headline import headline
from limina.core.views.inert import inline, verbatim
from limina.kb.reader import Kb
from limina.kb.text import shorten

NOT_BY_AN_EDITOR = "Someone without write access wrote this mission"
CHANGED = "The issue changed after the mission was started"
EDITED_COMMAND = (
    "That command was edited before Limina read it, so nothing was done. Post it as a new comment."
)
UNREAD_OFFER = "Limina had not posted the mission back yet. Read it, then comment `/limina approve` again."
NOT_A_MISSION = "This issue is not a mission yet. Comment `/limina start` to make it one."
UNPUBLISHED = (
    "Several jobs could not publish the findings; their logs say why. Fix the cause, and re-run the last one."
)
CANCELLED = "The job was cancelled, so the mission is paused. Comment `/limina resume` to go on."
FROZEN = (
    "The issue was edited, but the mission is frozen because work has begun. "
    "Steer it with a comment, or open a new issue."
)
FINISHED = (
    "This mission is over, so comments are only recorded. To have the agent take them up, "
    "review its open pull request with **Request changes**. Or open a new issue."
)


def prose(message: str) -> str:
    """One of Limina's own messages, which may quote anyone's text: only its code spans stay Markdown."""
    return "\n".join(map(inline, message.split("\n")))


def to(login: str, text: str) -> str:
    return f"@{login} {text}" if re.fullmatch(r"[\w-]+", login) else text


def broken(problem: str) -> str:
    return f"The mission cannot start yet.\n\n{problem}\n\nEdit the issue, then comment `/limina start`."


def offer(doubt: str, digest: str, mission_file: str) -> str:
    return (
        f"**{doubt}, so it needs approval** (text `{digest}`). Its commands run on this repository's "
        "runners, with the secrets that it names. Comment `/limina approve` to run exactly the text below, "
        f"or edit the issue and comment `/limina start`.\n\n{verbatim(mission_file, 'markdown')}"
    )


def lost(branch: str) -> str:
    return (
        f"The branch `{branch}`, which is this mission's record, was deleted or rewound. Limina leaves it "
        "so, and does nothing more here. To go on, restore the branch if you wish, then comment "
        "`/limina resume`. Without a branch, the mission starts over with a fresh budget. "
        "Comments above this one are not read again."
    )


def trouble(cause: str) -> str:
    return (
        "Limina could not bring this mission up to date. Fix the cause, then comment `/limina status`."
        f"\n\n{verbatim(shorten(cause, 4000), 'text')}"
    )


def above_ceiling(limit: str, highest: float) -> str:
    return (
        f"At the last run, the workflow allowed at most `{limit}={highest:.10g}`. The mission stays within "
        f"that until `max-{limit}` is raised in `.github/workflows/limina.yml`."
    )


def help_text(commands: Iterable[tuple[str, str]]) -> str:
    rows = "\n".join(f"| `/limina {usage}` | {does} |" for usage, does in commands)
    return (
        "A plain comment steers the agent, or answers its question. 👀 means recorded, and 🚀 delivered. "
        f"Only people with write access are heard.\n\n| Command | Does |\n|---|---|\n{rows}"
    )


def status(kb: Kb, now: datetime) -> str:
    lines = {
        "Result": headline(kb),
        "Next": kb.active.next_step,
        "Blocker": kb.active.blocker,
        "Spent": budget.summary(kb.state, now),
    }
    shown = (f"- {name}: {inline(text)}" for name, text in lines.items() if text)
    return "\n".join([f"The mission is **{kb.state.status}**.\n", *shown])
