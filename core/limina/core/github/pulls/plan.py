"""Whether the findings need publishing, judged from the kb alone."""

import hashlib
import re

from limina.core.findings import has_findings
from limina.kb.notes import ChallengeReview, Finding
from limina.kb.reader import Kb
from limina.kb.state import Status


def mission_of(branch: str) -> int | None:
    """The mission whose findings a branch of that name holds."""
    return int(found[1]) if (found := re.fullmatch(r"limina/(\d{1,10})/findings", branch)) else None


def digest(kb: Kb) -> str:
    """It differs when the evidence does. Spend and progress are left out: they are not worth a push."""
    state = kb.state
    notes = [state.counts.get(kind.prefix) for kind in (Finding, ChallengeReview)]
    evidence = state.model_dump_json(include={"wins", "outcome", "standing", "lineage"})
    return hashlib.sha256(f"{evidence}{notes}".encode()).hexdigest()[:16]


def wants_pull(kb: Kb) -> bool:
    """A report alone is worth one only at the end, and only if it says what no earlier one did."""
    state, reported = kb.state, kb.state.publication.reported
    news = reported is None or state.counts.get(Finding.prefix, 0) > reported
    return bool(state.open_wins) or (state.status == Status.COMPLETE and news)


def awaits_review(kb: Kb) -> bool:
    """Whether a pull request is open, or is still to be opened by a job or from the compare link."""
    if kb.state.status == Status.ARCHIVED:
        return False
    return bool(kb.state.publication.open) or (has_findings(kb) and wants_pull(kb))


def is_behind(kb: Kb) -> bool:
    state, pull = kb.state, kb.state.publication.open
    if not has_findings(kb) or state.lineage is None or state.status == Status.ARCHIVED:
        return False
    rebuilding = state.chores.champion_is_outdated or state.lineage.unconfirmed or state.chores.rest
    if rebuilding and state.status == Status.RUNNING:
        return False
    return (not pull.frozen if pull else wants_pull(kb)) and state.publication.shown != digest(kb)
