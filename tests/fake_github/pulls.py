"""Pull requests, with real merges, and their reviews."""

import re

from tests.fake_github import pull_shapes, shapes
from tests.fake_github.issues import Comment, Issue, Written
from tests.fake_github.refusal import Refusal, invalid
from tests.fake_github.state import action

_CLOSING = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)", re.IGNORECASE)


class Review(Written):
    def __init__(self, pull, state, body, by):
        super().__init__(pull.repo, body, by)
        self.pull, self.state, self.commit_id = pull, state, pull.head_sha


class LineComment(Comment):
    def __init__(self, review, path, line, body, in_reply_to):
        super().__init__(review.pull, body, review.author)
        self.review, self.path, self.line, self.in_reply_to = review, path, line, in_reply_to
        diff = self.repo.git("diff", f"{self.issue.base_sha}...{self.issue.head_sha}", "--", path)
        if not diff and not in_reply_to:
            raise invalid("PullRequestReviewComment", "could not be resolved", field="path")
        self.diff_hunk = diff[diff.find("@@") :]

    @property
    def siblings(self):
        return self.issue.line_comments

    @action
    def reply(self, body, *, by):
        if self.in_reply_to:
            raise invalid("PullRequestReviewComment", "Replies to replies are not supported")
        self.issue.review("COMMENTED", comments=[(self.path, self.line, body)], in_reply_to=self, by=by)
        return self.siblings[-1]

    def announce(self, what, by, **more):
        self.issue.touch()
        about = {"pull_request": pull_shapes.pull(self.issue), "comment": pull_shapes.line_comment(self)}
        self.repo.emit("pull_request_review_comment", by, action=what, **about, **more)


class Pull(Issue):
    is_pull = True

    def __init__(self, repo, title, body, by, head, base):
        super().__init__(repo, title, body, by)
        self.head, self.base = head, base
        self.merged_at = self.merged_by = self.merge_commit_sha = None
        self.reviews, self.line_comments = [], []
        self._open()

    def _open(self):
        head, base = self.repo.tip(self.head), self.repo.tip(self.base)
        if not (head and base):
            raise invalid("PullRequest", field="base" if head else "head", code="invalid")
        if any((p.state, p.head, p.base) == ("open", self.head, self.base) for p in self.repo.pulls):
            raise invalid("PullRequest", f"A pull request already exists for {self.repo.owner}:{self.head}.")
        if not self.repo.git.related(base, head):
            raise invalid("PullRequest", f"The {self.head} branch has no history in common with {self.base}")
        if not self.repo.git.commits_between(base, head):
            raise invalid("PullRequest", f"No commits between {self.base} and {self.head}")
        self._compare(base, head)

    def _compare(self, base, head):
        git = self.repo.git
        self.base_sha, self.head_sha = base, head
        self.commits = git.commits_between(base, head)
        self.mergeable = git.merged_tree(base, head) is not None
        # Until it is merged, GitHub shows a trial merge here.
        self.merge_commit_sha = git.merge(base, head, "merge", "Trial", "GitHub") if self.mergeable else None
        lines = git("diff", "--numstat", f"{base}...{head}").splitlines()
        self.changes = [[int(count.replace("-", "0")) for count in line.split("\t")[:2]] for line in lines]
        git("update-ref", f"refs/pull/{self.number}/head", head)

    def branch_moved(self, branch, sha, by):
        if self.state != "open" or branch not in (self.head, self.base):
            return
        base, head = (self.base_sha, sha) if branch == self.head else (sha, self.head_sha)
        if sha is None or not self.repo.git.related(base, head):
            self.close(by=by)
        elif self.repo.git.commits_between(base, head):
            self._compare(base, head)
            if branch == self.head:
                self.announce("synchronize", by)
        elif branch == self.base:  # someone merged it by hand and pushed
            self._merged(sha, by)
        else:  # its branch was reset to the base
            self.close(by=by)

    @action
    def retarget(self, base, *, by):
        changes = {"base": {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}}
        self.base = base
        self._compare(self.repo.tip(base), self.head_sha)
        self.announce("edited", by, changes=changes)

    @action
    def reopen(self, *, by):
        if self.merged_at:
            raise invalid("PullRequest", "state cannot be changed. The pull request has been merged.")
        if self.state == "closed":
            self._open()
            super().reopen(by=by)

    @action
    def merge(self, method="merge", *, by):
        """`method` is merge, squash or rebase. Returns the base branch's new tip."""
        if self.state != "open":
            raise Refusal(405, "Pull Request is not mergeable")
        messages = self.repo.git("log", "--reverse", "--format=* %B", f"{self.base_sha}..{self.head_sha}")
        message = f"{self.title} (#{self.number})\n\n{messages}"
        if method == "merge":
            message = f"Merge pull request #{self.number} from {self.repo.owner}/{self.head}\n\n{self.title}"
        sha = self.repo.git.merge(self.base_sha, self.head_sha, method, message, by)
        with self.repo.pushed_by(by):
            self.repo.git("update-ref", f"refs/heads/{self.base}", sha, self.base_sha)
            self._merged(sha, by)
        for number in _CLOSING.findall(f"{self.body}\n{messages}"):
            if self.base == self.repo.default_branch and int(number) in self.repo.threads:
                self.repo.threads[int(number)].close(by=by)
        return sha

    def _merged(self, sha, by):
        self.merged_at, self.merged_by, self.merge_commit_sha = self.repo.github.now(), by, sha
        self.history.append(shapes.issue_event(self, "merged", by, commit_id=sha))
        self.close(by=by)

    @action
    def review(self, state, body="", *, comments=(), in_reply_to=None, by):
        """`state` is APPROVED, CHANGES_REQUESTED or COMMENTED; `comments` are (path, line, text)."""
        assert state in ("APPROVED", "CHANGES_REQUESTED", "COMMENTED")
        if by == self.author and state != "COMMENTED":
            raise Refusal(422, "Can not approve or request changes on your own pull request")
        review = Review(self, state, body, by)
        written = [LineComment(review, *comment, in_reply_to) for comment in comments]
        self.reviews.append(review)
        self.line_comments += written
        self.touch()
        shown = pull_shapes.review(review) | {"state": state.lower()}
        self.repo.emit(
            "pull_request_review", by, action="submitted", review=shown, pull_request=pull_shapes.pull(self)
        )
        for comment in written:
            comment.announce("created", by)
        return review

    @action
    def comment_on_line(self, path, line, body, *, by):
        self.review("COMMENTED", comments=[(path, line, body)], by=by)
        return self.line_comments[-1]

    def announce(self, what, by, **more):
        self.touch()
        about = {"number": self.number, "pull_request": pull_shapes.pull(self)}
        self.repo.emit("pull_request", by, action=what, **about, **more)
