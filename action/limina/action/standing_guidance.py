"""Which of the team's messages must stay in front of the agent, however many have come since."""

import re
from functools import lru_cache
from itertools import islice

from limina.kb.notes import Guidance
from limina.kb.reader import Kb
from limina.kb.search import is_remark
from limina.kb.text import shorten, unquote

MOST_READ = 5000
LONGEST_LINE = 400
# The words that lay down or lift a rule, the firmest first.
_RULES = (
    r"never|always|must|from now on|no longer|any ?more|under no circumstances|forbidden|off.limits|allowed"
    r"|may now|can now",
    r"do not|don['’]?t|should(?:n['’]?t| not)|avoid|only|keep|leave|stop|without",
)


def said(kb: Kb) -> list[Guidance]:
    """What the team said to the agent, newest first."""
    return [note for note in islice(kb.newest(Guidance), MOST_READ) if not is_remark(note)]


def rules(notes: list[Guidance], size: int) -> dict[str, str]:
    """A line for each message that words a rule, as many as fit in `size` bytes, newest first."""
    chosen: dict[str, str] = {}
    texts: set[str] = set()
    for pattern in (re.compile(rf"\b({words})\b", re.IGNORECASE) for words in _RULES):
        # From both ends: the oldest rules are the likeliest to have left the conversation.
        worded = [
            note
            for note in notes
            if note.id not in chosen and _has(pattern, note.sections.get("Message", ""))
        ]
        for note in (note for pair in zip(worded, worded[::-1], strict=True) for note in pair):
            text = _gist(note.text("Message"), pattern)
            cost = len(line(note, text).encode()) + 3
            if text not in texts and cost <= size:
                chosen[note.id], size = line(note, text), size - cost
                texts.add(text)
    return {note.id: chosen[note.id] for note in notes if note.id in chosen}


@lru_cache(maxsize=len(_RULES) * MOST_READ)
def _has(pattern: re.Pattern[str], quoted: str) -> bool:
    """Every hypothesis asks this of every message."""
    return bool(pattern.search(unquote(quoted)))


def line(note: Guidance, text: str) -> str:
    new = " (new)" if note.status == "pending" else ""
    return f"{note.id}{new} {shorten(note.author, 40)}: {shorten(text, LONGEST_LINE)}"


def _gist(message: str, rule: re.Pattern[str]) -> str:
    """A message that is too long is cut down to the sentences that hold the rule."""
    if len(message.encode()) <= LONGEST_LINE:
        return message
    sentences = re.split(r"(?<=[.!?])\s+|\n\s*\n|\n(?=\s*[-*\d])", message)
    return f"… {' … '.join(filter(rule.search, sentences))} …"
