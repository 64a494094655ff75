"""A repository's missions on GitHub, for a person. What they ask for is posted as their own comment."""

from functools import cached_property

from limina.core.github.errors import Forbidden, Unrecorded
from limina.core.github.models import Account, Role
from limina.core.github.site import Site
from limina.core.github.sync.conversation import LABEL
from limina.core.github.sync.hearing import Hear
from limina.core.github.sync.intake import Intake, comment_name
from limina.core.github.sync.issue_text import IssueText, for_github, issue_body
from limina.core.github.sync.library_commands import as_words
from limina.core.github.sync.reading import Part, read_comment
from limina.core.github.sync.record import disposition_of
from limina.core.github.sync.starting import Accept
from limina.core.operations.control import Control
from limina.core.operations.guidance import Steer
from limina.core.operations.importing import ImportNotes
from limina.core.operations.missions import EditMission, SetBudget
from limina.core.operations.moving import TakeOver
from limina.core.operations.review import Rebase, Reject, RequestVerification
from limina.core.operations.runs import Restart
from limina.core.operations.sources import Upload
from limina.core.store.command import Command
from limina.core.store.transaction import Operation, Result, Transaction
from limina.kb.errors import LiminaError, Refused
from limina.kb.mission import Mission
from limina.kb.notes import GuidanceKind, identify
from limina.kb.text import clean, fenced

_VERBS = {GuidanceKind.APPROVAL: "approve", GuidanceKind.COMMENT: "note"}


class GitHubProject(Site):
    """It records its own comment at once, as any sync may. The workflow then answers, and starts the job."""

    @property
    def actor(self) -> str:
        return self._editor.login

    def head(self) -> str:
        return self.repository.default_tip()

    def create(self, mission: Mission) -> Result:
        body, _ = issue_body(for_github(mission)), self._editor
        issue = self.repository.create_issue(mission.title, body, [LABEL])
        Intake(self.repository, self.store(issue.number), issue).record()
        return {"mission": issue.number, "status": "CREATED"}

    def submit(self, mission: int, operation: Operation) -> Result:
        store, actor = self.store(mission), self.actor
        if operation not in (Control("start"), Control("resume")):
            # What would be refused is refused here, and leaves no comment.
            operation.apply(Transaction(store.read().files, actor, store.clock()))
        if isinstance(operation, EditMission):
            return self._edit(mission, for_github(operation.mission))
        if isinstance(operation, Upload | ImportNotes | TakeOver):
            return self._commit(mission, operation)
        if not store.exists() and self.repository.issue(mission).is_pull:
            raise Refused(f"#{mission} is a pull request. A mission is an issue.")
        comment = self.repository.create_comment(mission, as_comment(operation))
        try:
            Intake(self.repository, store, self.repository.issue(mission)).record()
            heard = disposition_of(store.read(), comment_name(comment))
        except LiminaError as error:
            raise Unrecorded(
                f"{comment.html_url} is posted, and the workflow will record it. {error}"
            ) from error
        if heard is None:
            raise Unrecorded(f"{comment.html_url} is posted, and the workflow will record it.")
        if heard.refusals:
            raise Refused(heard.refusals[0])
        return {"mission": mission, "status": store.read().state.status.value} | heard.result

    def _commit(self, mission: int, operation: Operation) -> Result:
        """Files do not fit in a comment. The one after them is the audit trail, and wakes the workflow."""
        store = self.store(mission)
        result = store.execute(Command(operation, self.actor))
        what = f"the source {operation.name}" if isinstance(operation, Upload) else "notes from elsewhere"
        self.submit(mission, Steer(f"Committed {what} to {store.branch.name}.", GuidanceKind.COMMENT))
        return result

    def _edit(self, number: int, mission: Mission) -> Result:
        issue = self.repository.update_issue(number, title=mission.title, body=issue_body(mission))
        text, store = IssueText(issue.title, issue.body, issue.updated_at), self.store(number)
        name = f"edit-{store.read().state.seq}-{text.digest}"
        store.execute(Hear(name, (Accept(text),)).command(self.actor))
        return {"mission": number, "status": store.read().state.status.value}

    @cached_property
    def _editor(self) -> Account:
        if (account := self.repository.whoami()) is None:
            raise Refused(
                "Limina hears only people. Set GH_TOKEN to a person's token, not a job's or an App's."
            )
        try:
            role = self.repository.role(account)
        except Forbidden:  # GitHub tells roles only to those who can write
            role = Role.VIEWER
        if role == Role.VIEWER:
            raise Refused(f"{account.login} needs write access to {self.repository.name} to change missions.")
        return account


def as_comment(operation: Operation) -> str:
    match operation:
        case Control(how):
            return f"/limina {how}"
        case Steer(text, kind, about):
            return _guidance(text.strip(), kind, about)
        case SetBudget(changes):
            return f"/limina budget {' '.join(changes)}"
        case Reject(finding):
            return f"/limina reject {finding}"
        case RequestVerification(finding):
            return f"/limina verify {finding}"
        case Rebase():
            return "/limina rebase"
        case Restart(why):
            return f"/limina restart\n> {why}"
    if command := as_words(operation):
        return f"/limina {command}"
    raise Refused(f"{type(operation).__name__} has no comment command.")


def _guidance(text: str, kind: GuidanceKind | None, about: str | None) -> str:
    """A fence keeps lines that would be read as commands, or as a mail's signature, as they are."""
    verb = _VERBS.get(kind, kind.lower()) if kind else None
    command = f"/limina {verb} {about or ''}".strip() if verb else ""
    plain = f"{command}\n{text}".strip()
    looks_like_an_id = any(identify(word.rstrip(":,")) for word in text.split()[:1])
    ambiguous = kind == GuidanceKind.COMMENT and not about and looks_like_an_id
    survives = not text or read_comment(plain) == [Part(verb, about or "", clean(text))]
    return plain if survives and not ambiguous else f"{command}\n{fenced(text)}".strip()
