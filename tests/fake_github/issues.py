"""Issues and their comments."""

from tests.fake_github import shapes
from tests.fake_github.refusal import invalid, within_limit
from tests.fake_github.state import action


class Written:
    """Text by someone, which others can react to."""

    def __init__(self, repo, body, by):
        self.repo, self.id = repo, repo.github.next_id()
        self.body, self.author = within_limit(type(self).__name__, body), by
        self.created_at = self.updated_at = repo.github.now()
        self.reacted = {}  # (login, content) to the reaction's id

    @property
    def reactions(self):
        return [content for _, content in self.reacted]

    def touch(self):
        self.updated_at = self.repo.github.now()
        self.last_change = self.repo.github.next_id()  # orders changes within one second

    @action
    def react(self, content, *, by):
        return self.reacted.setdefault((by, content), self.repo.github.next_id())


class Comment(Written):
    def __init__(self, issue, body, by):
        if not body.strip():
            raise invalid("IssueComment", "Body cannot be blank", field="body")
        super().__init__(issue.repo, body, by)
        self.issue = issue

    def __repr__(self):
        return f"<{self.author}: {self.body!r}>"

    @property
    def siblings(self):
        return self.issue.comments

    @action
    def edit(self, body, *, by):
        changes = {"body": {"from": self.body}}
        self.body = within_limit("IssueComment", body)
        self.touch()
        self.announce("edited", by, changes=changes)

    @action
    def delete(self, *, by):
        self.siblings.remove(self)
        self.announce("deleted", by)

    def announce(self, what, by, **more):
        self.issue.touch()
        about = {"issue": shapes.issue(self.issue), "comment": shapes.comment(self)}
        self.repo.emit("issue_comment", by, action=what, **about, **more)


class Issue(Written):
    is_pull = False

    def __init__(self, repo, title, body, by):
        super().__init__(repo, body, by)
        self.number, self.title = len(repo.threads) + 1, _title(title)
        self.state, self.closed_at, self.closed_by = "open", None, None
        self.labels, self.comments, self.history = [], [], []
        self.locked, self.edited_at, self.editor, self.moved_to = False, None, None, None

    @property
    def html_url(self):
        return f"{self.repo.web_url}/{'pull' if self.is_pull else 'issues'}/{self.number}"

    def opened(self, labels):
        self.repo.threads[self.number] = self
        self.labels = [self._label(name) for name in labels]
        self.announce("opened", self.author)
        for name in self.labels:
            self._record("labeled", self.author, label=shapes.label(self.repo, name))
        return self

    @action
    def comment(self, body, *, by):
        comment = Comment(self, body, by)
        self.comments.append(comment)
        comment.announce("created", by)
        return comment

    @action
    def edit(self, body=None, *, title=None, by):
        given = {"body": within_limit("Issue", body), "title": title and _title(title)}
        new = {field: text for field, text in given.items() if text not in (None, getattr(self, field))}
        changes = {field: {"from": getattr(self, field)} for field in new}
        vars(self).update(new)
        if "body" in changes:
            self.edited_at, self.editor = self.repo.github.now(), by
        if "title" in changes:
            rename = changes["title"] | {"to": self.title}
            self.history.append(shapes.issue_event(self, "renamed", by, rename=rename))
        if changes:
            self.announce("edited", by, changes=changes)

    @action
    def add_label(self, name, *, by):
        if (name := self._label(name)) not in self.labels:
            self.labels.append(name)
            self._record("labeled", by, label=shapes.label(self.repo, name))

    @action
    def remove_label(self, name, *, by):
        self.labels.remove(name)
        self._record("unlabeled", by, label=shapes.label(self.repo, name))

    @action
    def close(self, *, by):
        if self.state == "open":
            self.state, self.closed_at, self.closed_by = "closed", self.repo.github.now(), by
            self._record("closed", by)

    @action
    def reopen(self, *, by):
        if self.state == "closed":
            self.state, self.closed_at = "open", None
            self._record("reopened", by)

    @action
    def transfer(self, repo, *, by):
        """From now on, its address redirects to a new issue there."""
        self.moved_to = repo.open_issue(self.title, self.body, by=self.author)
        self.labels.clear()

    def announce(self, what, by, **more):
        self.touch()
        self.repo.emit("issues", by, action=what, issue=shapes.issue(self), **more)

    def _label(self, name):
        return (self.repo.label(name) or self.repo.create_label(name))["name"]

    def _record(self, what, by, **more):
        self.history.append(shapes.issue_event(self, what, by, **more))
        self.announce(what, by, **more)


def _title(title):
    if not 0 < len(title.strip()) <= 256:
        raise invalid("Issue", "Title must have 1 to 256 characters", field="title")
    return title
