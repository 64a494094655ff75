"""A repository: its people, branches, labels and queue of events."""

from contextlib import contextmanager

from nacl.public import PrivateKey

from limina.core.github.client import GitHubRepository
from tests.fake_github import shapes
from tests.fake_github.bare import Bare
from tests.fake_github.issues import Issue
from tests.fake_github.pulls import Pull
from tests.fake_github.refusal import found, invalid
from tests.fake_github.state import ACTIONS_BOT, Event, action
from tests.fake_github.workflows import WRITE_ALL, Workflows

ROLES = ["none", "read", "triage", "write", "maintain", "admin"]
_FOR_APPS = ("repository", "workflow_run")


class Repository:
    default_branch = "main"

    def __init__(self, github, name, admin, private):
        self.github, self.repo = github, self
        self.name, self.admin, self.private = name, admin, private
        self.id, self.created_at, self.pushed_at = github.next_id(), github.now(), github.now()
        self.owner = name.partition("/")[0]
        self.web_url, self.api_url = f"{github.url}/{name}", f"{github.api_url}/repos/{name}"
        self.git = Bare(github.directory / f"{name}.git")
        self.collaborators = {admin: "admin"}  # a login to one of ROLES
        self.threads, self.labels, self.check_runs = {}, {}, []
        self.secrets, self.variables, self.secrets_key = {}, {}, PrivateKey.generate()
        self.actions_may_open_pulls, self.allowed_actions = True, "all"
        self.rules = {}  # a ruleset's kind of rule to the branches that it covers; they are only listed
        self.default_workflow_permissions = "read"
        self.workflows = Workflows(self)
        self.events = []

    @property
    def issues(self):
        return [thread for thread in self.threads.values() if not thread.is_pull]

    @property
    def pulls(self):
        return [thread for thread in self.threads.values() if thread.is_pull]

    def role(self, login):
        return self.collaborators.get(login, "none" if self.private or login.endswith("[bot]") else "read")

    def has_role(self, login, role):
        return ROLES.index(self.role(login)) >= ROLES.index(role)

    def allows(self, token, scope, level, role=None):
        """Whether an installation has `scope` at `level`, or a person has `role` (by default, that level)."""
        if token.permissions is None:
            return self.has_role(token.login, role or level)
        own = token.repository in (self, None)
        if level == "read" and scope in ("metadata", "contents") and not self.private:
            return True
        return own and (scope == "metadata" or token.permissions.get(scope) in (level, "write"))

    def job_token(self, permissions=WRITE_ALL):
        return self.github.token(ACTIONS_BOT, permissions=permissions, repository=self)

    def client(self, login=None, *, token=None, **options):
        """Limina's client, as that person or else as a job. Its waiting only moves GitHub's clock."""
        token = token or (self.github.token(login) if login else self.job_token())
        options = {"sleep": self.github.advance} | options
        return GitHubRepository(self.github.api_url, self.github.url, self.name, token, **options)

    def environment(self, login=None):
        """The variables that point a process here, as that person or else as a job."""
        token = {"GH_TOKEN": self.github.token(login)} if login else {"GITHUB_TOKEN": self.job_token()}
        urls = {"GITHUB_API_URL": self.github.api_url, "GITHUB_SERVER_URL": self.github.url}
        return token | urls | {"GITHUB_REPOSITORY": self.name}

    def emit(self, name, by, run=None, **payload):
        payload |= {"repository": shapes.repository(self), "sender": shapes.user(self.github, by)}
        for app in self.github.apps:
            app.hear(self, name, payload)
        if name not in _FOR_APPS and (by != ACTIONS_BOT or name == "workflow_dispatch"):
            self.events.append(Event(name, payload, run))

    @action
    def rename(self, name, *, by):
        """With another owner it is a transfer, which takes it out of the old owner's installations."""
        github, owner = self.github, name.partition("/")[0]
        moved, changes = owner != self.owner, {"repository": {"name": {"from": self.name.partition("/")[2]}}}
        if moved:
            changes = {"owner": {"from": {"user": shapes.user(github, self.owner)}}}
        for installation in filter(None, (app.installation_of(self) for app in github.apps if moved)):
            installation.remove(self)
        github.repositories[name.lower()] = github.repositories.pop(self.name.lower())
        self.name, self.owner = name, owner
        self.web_url, self.api_url = f"{github.url}/{name}", f"{github.api_url}/repos/{name}"
        for installation in filter(None, (app.installations.get(owner) for app in github.apps if moved)):
            installation.repos.append(self)
        self.emit("repository", by, action="transferred" if moved else "renamed", changes=changes)

    def take_events(self):
        with self.github.lock:
            events, self.events = self.events, []
        return events

    def label(self, name):
        return next((label for known, label in self.labels.items() if known.lower() == name.lower()), None)

    def create_label(self, name, color="ededed", description=""):
        if self.label(name):
            raise invalid("Label", field="name", code="already_exists")
        label = {"id": self.github.next_id(), "name": name, "color": color, "description": description}
        return self.labels.setdefault(name, label)

    @action
    def open_issue(self, title, body="", *, labels=(), by):
        """As through an issue form: the labels apply whoever opens it, but only those that exist."""
        return Issue(self, title, body, by).opened([name for name in labels if self.label(name)])

    @action
    def open_pull(self, head, title="Change", body="", *, base="main", by):
        return Pull(self, title, body, by, head, base).opened([])

    def tip(self, branch="main"):
        return self.git.resolve(f"refs/heads/{branch}")

    def read(self, path, ref="main"):
        content = self.git.read(ref, path)
        return None if content is None else content.decode()

    @action
    def commit(self, files, message="Change", *, branch="main", by):
        """Push one commit, where None deletes a file. A new branch starts from main."""
        with self.pushed_by(by):
            sha = self.git.commit(files, self.tip(branch) or self.tip(), message, by)
            self.git("update-ref", f"refs/heads/{branch}", sha)
        return sha

    @action
    def delete_branch(self, branch, *, by):
        with self.pushed_by(by):
            self.git("update-ref", "-d", f"refs/heads/{branch}", found(self.tip(branch)))

    @contextmanager
    def pushed_by(self, login):
        """Afterwards, tell the pull requests and the event queue which branches moved."""
        with self.github.lock:
            before = self.git.refs()
            yield
            after, self.pushed_at = self.git.refs(), self.github.now()
            for ref in sorted(before.keys() | after.keys()):
                old, new = before.get(ref), after.get(ref)
                if old != new and ref.startswith("refs/heads/"):
                    self.emit(
                        "push", login, ref=ref, before=old or "0" * 40, after=new or "0" * 40, deleted=not new
                    )
                    for pull in self.pulls:
                        pull.branch_moved(ref.removeprefix("refs/heads/"), new, login)
