"""What missions used and found, in total and by day (UTC). Imported notes count for nothing."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from statistics import median

from limina.core.queries import Json
from limina.kb.notes import Run
from limina.kb.reader import Kb


@dataclass
class _Tally:
    runs: int = 0
    tokens: int = 0
    usd: float = 0
    experiments: int = 0
    wins: int = 0
    questions: int = 0
    waits: list[float] = field(default_factory=list)

    def shown(self) -> Json:
        counts = {name: value for name, value in vars(self).items() if name != "waits"}
        answered = {
            "answers": len(self.waits),
            "median_seconds_to_answer": median(self.waits) if self.waits else None,
        }
        return counts | {"usd": round(self.usd, 6)} | answered


def analytics(missions: Iterable[Kb]) -> Json:
    """A run's tokens and cost fall on the day that it started, and an answer on the day of its question."""
    total = _Tally()
    days: dict[date, _Tally] = defaultdict(_Tally)
    for kb in missions:
        asked = None
        wins = {win.experiments[0] for win in kb.state.wins if win.fate != "rejected"}
        for event in kb.events():
            for tally in (total, days[event.at.date()]):
                tally.experiments += event.kind == "registered"
                tally.wins += event.kind == "verdict" and event.subject in wins
                tally.questions += event.kind in ("waiting_for_answer", "waiting_for_approval")
                if event.kind == "run_started" and event.subject:
                    usage = kb.note(event.subject, Run).usage
                    tally.runs, tally.tokens, tally.usd = (
                        tally.runs + 1,
                        tally.tokens + usage.tokens,
                        tally.usd + usage.usd,
                    )
            if event.kind in ("waiting_for_answer", "waiting_for_approval"):
                asked = event.at
            elif event.kind in ("wake", "resume", "stop") and asked:
                for tally in (total, days[asked.date()]) if event.kind == "wake" else ():
                    tally.waits.append((event.at - asked).total_seconds())
                asked = None
    return {
        "total": total.shown(),
        "days": [{"day": day.isoformat()} | days[day].shown() for day in sorted(days)],
    }
