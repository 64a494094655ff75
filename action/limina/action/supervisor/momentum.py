"""Whether a conversation is going anywhere, judged while its turn is still running."""

import re

from limina.action.engines.protocol import Activity
from limina.core.headway import Idleness
from limina.kb.settings import Budget
from limina.kb.usage import Usage

MOST_REPEATS = 12
MOST_REQUESTS = 200
# Below FEW_REQUESTS, using up this share says that the budget is small, not that the agent is lost.
MOST_OF_THE_BUDGET, FEW_REQUESTS = 0.2, 30
_IDS = re.compile(r"\b[HEF]\d{3,}\b")
_WAITS = re.compile(r"\bsleep\b")


class Momentum:
    """It looks at all that has happened since the last new evidence. Usage is the whole run's."""

    def __init__(self) -> None:
        self.repeats = 0
        self._done: set[tuple[str, str, str]] = set()
        self._since = Usage()
        self._turn = Idleness.EMPTY

    def begin_turn(self) -> None:
        self._turn = Idleness.EMPTY

    def note(self, activity: Activity) -> None:
        if activity.kind == "text":
            return
        # Going round the same loop makes new ids; only for `read` does the id make the difference.
        detail = activity.detail if activity.text == "read" else _IDS.sub("", activity.detail)
        if (action := (activity.kind, activity.text, detail)) not in self._done:
            self._done.add(action)
            self.repeats, self._turn = 0, min(self._turn, Idleness.BUSY)
        elif not (activity.kind == "command" and _WAITS.search(activity.text)):
            self.repeats += 1

    def progressed(self, used: Usage) -> None:
        self._done, self._turn = set(), Idleness.NONE
        self.another_chance(used)

    def another_chance(self, used: Usage) -> None:
        self.repeats, self._since = 0, used

    def excuse(self, before: Usage, after: Usage) -> None:
        """Leave out what an evaluator or a reviewer used between these two."""
        self._since = after if self._since.requests > before.requests else self._since + (after - before)

    def stuck(self, used: Usage, limits: Budget) -> bool:
        spent = used - self._since
        costly = spent.usd > MOST_OF_THE_BUDGET * limits.usd or (
            limits.tokens is not None and spent.tokens > MOST_OF_THE_BUDGET * limits.tokens
        )
        return self.repeats >= MOST_REPEATS or spent.requests >= (FEW_REQUESTS if costly else MOST_REQUESTS)

    def idleness(self, used: Usage, limits: Budget) -> Idleness:
        """What the present turn counts for."""
        return Idleness.STUCK if self.stuck(used, limits) else self._turn
