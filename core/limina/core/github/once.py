"""Idempotency keys on GitHub, where asking is a comment or an issue, and cannot be part of a transaction."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from limina.core.github.errors import Forbidden, Rejected, Unavailable
from limina.core.github.models import Issue
from limina.core.github.project import GitHubProject, as_comment
from limina.core.github.sync.conversation import LABEL
from limina.core.github.sync.intake import Intake, comment_name
from limina.core.github.sync.issue_text import dispatch_marker, for_github, issue_body
from limina.core.github.sync.record import disposition_of
from limina.core.once import Handled, Key, handled
from limina.core.store.command import Command
from limina.core.store.transaction import Operation, Result, Transaction
from limina.kb.errors import BadInput, Refused
from limina.kb.mission import Mission

# Longer than any request lasts, so a claim of this age was left by a server that died.
ABANDONED = timedelta(minutes=2)
CREATION_KEYS_LAST = timedelta(hours=24)
_CLOCK_SKEW = timedelta(seconds=5)


@dataclass(frozen=True)
class Claim:
    """Of all who send a key at once, the branch lets one through. It answers with what was there before."""

    key: Key

    def apply(self, kb: Transaction) -> Result:
        earlier = handled(kb, self.key)
        abandoned = earlier and earlier.at and earlier.result is None and kb.now - earlier.at > ABANDONED
        if mine := earlier is None or bool(abandoned):
            kb.write(self.key.path, Handled(request=self.key.request, at=kb.now))
        return {"mine": mine, "earlier": earlier and earlier.model_dump(mode="json")}


@dataclass(frozen=True)
class Settle:
    """With no `result`, the key is free again."""

    key: Key
    result: Result | None

    def apply(self, kb: Transaction) -> Result:
        at = None if self.result is None else kb.now
        kb.write(self.key.path, Handled(request=self.key.request, at=at, result=self.result))
        return {}


def submit(project: GitHubProject, mission: int, operation: Operation, key: Key) -> Result:
    store, actor = project.store(mission), project.actor
    claim = store.execute(Command(Claim(key), actor))
    earlier = claim["earlier"] and Handled.model_validate(claim["earlier"])
    if earlier and earlier.result is not None:
        return dict(earlier.result)
    result = _posted_since(project, mission, operation, earlier.at) if earlier and earlier.at else None
    if result is None and not claim["mine"]:
        raise Refused("A request with that idempotency key is still under way. Send it again shortly.")
    try:
        result = result or project.submit(mission, operation)
    except (BadInput, Refused, Forbidden, Rejected, Unavailable):
        # After any other error the claim stays, and the next attempt looks for the comment.
        store.execute(Command(Settle(key, None), actor))
        raise
    store.execute(Command(Settle(key, result), actor))
    return result


def _posted_since(project: GitHubProject, mission: int, operation: Operation, at: datetime) -> Result | None:
    """What came of the comment of an earlier attempt, if it got as far as that."""
    try:
        wanted = (project.actor, as_comment(operation).strip())
    except Refused:  # what needs no comment does no harm when done twice
        return None
    repository, store = project.repository, project.store(mission)
    for comment in repository.comments(mission):
        if (comment.author.login, comment.body.strip()) == wanted and comment.created_at >= at - _CLOCK_SKEW:
            Intake(repository, store, repository.issue(mission)).record()
            if (heard := disposition_of(store.read(), comment_name(comment))) and not heard.refusals:
                return {"mission": mission, "status": store.read().state.status.value} | heard.result
    return None


def create(project: GitHubProject, mission: Mission, key: Key) -> Result:
    """An issue becomes a mission only once it is known to be the first with the key's marker."""
    repository, marker = project.repository, dispatch_marker(int(key.name, 16))
    body = f"{issue_body(for_github(mission))}\n\n{marker}"

    def first() -> Issue | None:
        recent = repository.issues(
            state="all", creator=project.actor, since=project.clock() - CREATION_KEYS_LAST
        )
        # Editing a draft replaces the text with the marker. By then the key is in its kb.
        return next((each for each in recent if marker in each.body or has_key(each.number)), None)

    def has_key(number: int) -> bool:
        return number in project.missions() and handled(project.store(number).read(), key) is not None

    if (issue := first()) is None:
        opened = repository.create_issue(mission.title, body)
        if (issue := first() or opened).number != opened.number:
            repository.update_issue(opened.number, body=f"A repeat of #{issue.number}.", state="closed")
    store, result = project.store(issue.number), {"mission": issue.number, "status": "CREATED"}
    if not store.exists():
        repository.add_labels(issue.number, [LABEL])
        Intake(repository, store, repository.issue(issue.number)).record()
    if handled(store.read(), key) is None:
        store.execute(Command(Settle(key, result), project.actor))
    return result
