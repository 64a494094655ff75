"""Pull requests, reviews and line comments."""

from tests.fake_github import pull_shapes
from tests.fake_github.api.call import by_id, operation
from tests.fake_github.api.issues import listing, react, update
from tests.fake_github.refusal import Refusal, found
from tests.fake_github.state import ACTIONS_BOT

READ, WRITE = "pull-requests:read", "pull-requests:write"


def _pull(call):
    return found(next((pull for pull in call.repo.pulls if pull.number == call.path["pull_number"]), None))


@operation("pulls/list", READ)
def list_pulls(call):
    head = call.query.get("head", "")
    pulls = [
        pull
        for pull in call.repo.pulls
        # GitHub ignores a `head` that lacks its owner.
        if (":" not in head or head == f"{call.repo.owner}:{pull.head}")
        and call.query.get("base") in (None, pull.base)
    ]
    return call.page(listing(call, pulls), pull_shapes.listed_pull)


@operation("pulls/create", WRITE)
def create_pull(call):
    if call.login == ACTIONS_BOT and not call.repo.actions_may_open_pulls:
        raise Refusal(403, "GitHub Actions is not permitted to create or approve pull requests.")
    head, title, body = (
        call.body["head"].rpartition(":")[2],
        call.body.get("title", ""),
        call.body.get("body", ""),
    )
    return 201, pull_shapes.pull(
        call.repo.open_pull(head, title, body, base=call.body["base"], by=call.login)
    )


@operation("pulls/get", READ)
def get_pull(call):
    return pull_shapes.pull(_pull(call))


@operation("pulls/update", WRITE)
def update_pull(call):
    return pull_shapes.pull(update(call, _pull(call)))


@operation("pulls/merge", "contents:write")
def merge_pull(call):
    pull = _pull(call)
    if call.body.get("sha", pull.head_sha) != pull.head_sha:
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    sha = pull.merge(call.body.get("merge_method", "merge"), by=call.login)
    return {"sha": sha, "merged": True, "message": "Pull Request successfully merged"}


@operation("pulls/list-reviews", READ)
def list_reviews(call):
    return call.page(_pull(call).reviews, pull_shapes.review)


@operation("pulls/list-review-comments", READ)
def list_line_comments(call):
    return call.page(_pull(call).line_comments, pull_shapes.line_comment)


@operation("reactions/create-for-pull-request-review-comment", WRITE, role="read")
def react_to_line_comment(call):
    comments = (comment for pull in call.repo.pulls for comment in pull.line_comments)
    return react(call, by_id(comments, call.path["comment_id"]))
