"""One pass that makes the branch, the pull request and its checks agree with the kb.

Each step looks before it acts, so a pass that is cut short anywhere is finished by the next.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from limina.core.champion import restore_champion
from limina.core.code import Code
from limina.core.findings import Findings, build_findings, findings_branch
from limina.core.github.client import GitHubRepository
from limina.core.github.errors import AlreadyExists, Forbidden, Uncertain
from limina.core.github.models import Pull
from limina.core.github.pulls import notices
from limina.core.github.pulls.authors import is_trusted
from limina.core.github.pulls.branch import FindingsBranch, Overtaken, WorkflowsRefused, fetch_commit
from limina.core.github.pulls.checks import add_checks
from limina.core.github.pulls.plan import digest, wants_pull
from limina.core.lease import HARNESS
from limina.core.operations.experiments import lineage_of
from limina.core.operations.review.pulls import HoldsLease, Notice, PlanPush, Published
from limina.core.operations.review.settling import contents, push_of, wins_in
from limina.core.store.branch import patiently
from limina.core.store.command import Command
from limina.core.store.store import Store
from limina.core.store.transaction import Operation
from limina.core.views.pull_request import pull_request
from limina.kb.notes import Finding
from limina.kb.publication import Push

PUSH_ATTEMPTS = 3


class Publishing:
    def __init__(
        self, repository: GitHubRepository, store: Store, epoch: int, intake: Callable[[], None]
    ) -> None:
        self._intake = intake
        self._repository, self._store, self._epoch, self._kb = repository, store, epoch, store.read()
        self._name, self._default = findings_branch(store.mission), repository.info().default_branch
        self._shown = digest(self._kb)

    def publish(self, open_code: Callable[[], Code]) -> None:
        kb, repository = self._kb, self._repository
        known = kb.state.publication.open
        pull = self._still_open(known.number) if known else None
        if pull and contents(kb, pull.head_sha).commits and not wants_pull(kb):
            self._record(HoldsLease())
            repository.update_pull(pull.number, state="closed")
            self._record(Published(self._shown))
            return
        code = open_code()
        branch = FindingsBranch(code, repository.remote, self._name, self._default)
        if (findings := self._push(branch, pull)) is None:
            self._record(Published(self._shown))
            return
        number = self._describe(findings, self._still_open(pull.number) if pull else None)
        try:
            add_checks(repository, kb, code, findings)
        except Forbidden as error:
            self._notify("checks", notices.no_checks(error))
        self._record(Published(self._shown, findings.tip, number))

    def _push(self, branch: FindingsBranch, pull: Pull | None) -> Findings | None:
        """None if the branch must stay as it is."""
        kb, code, lineage = self._kb, branch.code, lineage_of(self._kb.state)
        # Merging a patch three ways needs the files that it was made from.
        for commit in {lineage.base, lineage.baseline, *(overlay.commit for overlay in lineage.overlays)}:
            fetch_commit(code, branch.remote, commit)
        restore_champion(code, kb)
        for _ in range(PUSH_ATTEMPTS):
            default_tip, old = branch.look()
            if old and not self._may_replace(old, pull):
                return None
            findings = build_findings(code, kb, default_tip)
            if findings.conflict:
                win = findings.conflict
                self._notify(
                    f"conflict:{win.experiment}:{lineage.base}", notices.conflict(win.name, self._default)
                )
                held = wins_in(kb, contents(kb, pull.head_sha)) if pull else []
                if all(win.fate == "open" for win in held) and len(findings.commits) <= len(held):
                    return None
            if findings.tip == old:
                return findings
            push = Push(commits=findings.commits, findings=kb.state.counts.get(Finding.prefix, 0))
            self._record(PlanPush(findings.tip, push))
            with suppress(WorkflowsRefused):  # The default branch has moved since we looked.
                patiently(partial(self._push_unless_overtaken, branch, old, findings.tip))
                return findings
        self._notify(f"workflows:{default_tip}", notices.workflows_refused(self._name, self._default))
        return None

    def _push_unless_overtaken(self, branch: FindingsBranch, old: str | None, new: str) -> None:
        self._intake()  # At the last moment: no push may slip in under an approval.
        if self._store.read().state.publication.pulls != self._kb.state.publication.pulls:
            raise Overtaken
        branch.push(old, new)

    def _may_replace(self, tip: str, pull: Pull | None) -> bool:
        """A person's commits are never overwritten, unless a pull request that has ended keeps them."""
        if push_of(self._kb, tip):
            return True
        if pull:
            return False
        ended = self._repository.pulls(self._name, state="closed")
        if any(each.head_sha == tip and self._kb.state.publication.pull(each.number) for each in ended):
            return True
        link = self._repository.compare_url(self._default, self._name)
        self._notify(f"foreign:{tip}", notices.foreign_commits(self._name, link))
        return False

    def _describe(self, findings: Findings, pull: Pull | None) -> int | None:
        """Open or edit the pull request, and return its number if there is one."""
        repository = self._repository
        texts = pull_request(self._kb, repository.web_url, list(findings.commits))
        title, body = map(self._store.redactor.text, texts)
        if (pull := pull or self._find() or self._open(title, body)) is None:
            return None
        if (pull.title, pull.body) != (title, body):
            repository.update_pull(pull.number, title=title, body=body)
        return pull.number

    def _open(self, title: str, body: str) -> Pull | None:
        try:
            return self._repository.create_pull(self._name, self._default, title, body)
        except (AlreadyExists, Uncertain):
            if (pull := self._find()) is None:
                raise
            return pull
        except Forbidden as error:
            link = self._repository.compare_url(self._default, self._name)
            text = notices.open_it_yourself(link, error)
            self._notify(f"compare:{len(self._kb.state.publication.pulls)}", text)
            return None

    def _still_open(self, number: int) -> Pull:
        if (pull := self._repository.pull(number)).state != "open" or pull.base_ref != self._default:
            raise Overtaken
        return pull

    def _find(self) -> Pull | None:
        """Our branch is the marker: only one pull request from it to the default branch can be open."""
        pull = next((p for p in self._repository.pulls(self._name) if p.base_ref == self._default), None)
        if pull and not is_trusted(self._repository, self._kb, pull):
            raise Overtaken
        return pull

    def _notify(self, key: str, text: str) -> None:
        self._store.execute(Command(Notice(text), HARNESS, f"pull-notice:{key}", self._epoch))

    def _record(self, operation: Operation) -> None:
        self._store.execute(Command(operation, HARNESS, epoch=self._epoch))
