"""Issues, comments, reactions and labels."""

from tests.fake_github import shapes
from tests.fake_github.api.call import by_id, operation
from tests.fake_github.refusal import Refusal, found

READ, WRITE = "issues|pull-requests:read", "issues|pull-requests:write"


def _issue(call):
    issue = found(call.repo.threads.get(call.path["issue_number"]))
    if moved := issue.moved_to:
        there = f"{moved.repo.api_url}/issues/{moved.number}"
        raise Refusal(301, "Moved Permanently", headers={"Location": there})
    return issue


def _comment(call):
    comments = (comment for issue in call.repo.threads.values() for comment in issue.comments)
    return by_id(comments, call.path["comment_id"])


def _writable(call, text, role="read"):
    """These endpoints serve pull requests too, under their permission. Authors need no role."""
    scope = "pull-requests" if getattr(text, "issue", text).is_pull else "issues"
    call.require(f"{scope}:write", "read" if text.author == call.login else role)
    return text


def listing(call, threads):
    chosen = [thread for thread in threads if call.query["state"] in ("all", thread.state)]
    order = (
        (lambda thread: thread.last_change)
        if call.query["sort"] == "updated"
        else (lambda thread: thread.number)
    )
    return sorted(chosen, key=order, reverse=call.query.get("direction", "desc") == "desc")


def update(call, thread):
    thread.edit(call.body.get("body"), title=call.body.get("title"), by=call.login)
    if state := call.body.get("state"):
        (thread.close if state == "closed" else thread.reopen)(by=call.login)
    return thread


def react(call, text):
    content = call.body["content"]
    status = 200 if (call.login, content) in text.reacted else 201
    shown = {"user": shapes.user(call.github, call.login), "created_at": shapes.time(call.github.now())}
    return status, shapes.identity(text.react(content, by=call.login)) | shown | {"content": content}


@operation("issues/list-for-repo", READ)
def list_issues(call):
    wanted = set(filter(None, call.query.get("labels", "").lower().split(",")))
    issues = [
        issue
        for issue in call.since(call.repo.threads.values())
        if wanted <= set(map(str.lower, issue.labels)) and call.query.get("creator") in (None, issue.author)
    ]
    return call.page(listing(call, issues), shapes.issue)


@operation("issues/create", "issues:write", role="read")
def create_issue(call):
    labels = call.body.get("labels", []) if call.repo.allows(call.token, "issues", "write") else []
    for name in labels:
        if not call.repo.label(name):
            call.repo.create_label(name)
    issue = call.repo.open_issue(
        str(call.body["title"]), call.body.get("body", ""), labels=labels, by=call.login
    )
    return 201, shapes.issue(issue)


@operation("issues/get", READ)
def get_issue(call):
    return shapes.issue(_issue(call))


@operation("issues/update")
def update_issue(call):
    return shapes.issue(update(call, _writable(call, _issue(call), "triage")))


@operation("issues/list-events", READ)
def list_events(call):
    return call.page(_issue(call).history)


@operation("issues/list-comments", READ)
def list_comments(call):
    return call.page(call.since(_issue(call).comments), shapes.comment)


@operation("issues/list-comments-for-repo", READ)
def list_all_comments(call):
    comments = [comment for issue in call.repo.threads.values() for comment in issue.comments]
    return call.page(sorted(call.since(comments), key=lambda comment: comment.id), shapes.comment)


@operation("issues/create-comment")
def create_comment(call):
    if _issue(call).locked and not call.repo.has_role(call.login, "write"):
        raise Refusal(403, "Unable to create comment because issue is locked.")
    return 201, shapes.comment(_writable(call, _issue(call)).comment(call.body["body"], by=call.login))


@operation("issues/get-comment", READ)
def get_comment(call):
    return shapes.comment(_comment(call))


@operation("issues/update-comment")
def update_comment(call):
    comment = _writable(call, _comment(call), "write")
    comment.edit(call.body["body"], by=call.login)
    return shapes.comment(comment)


@operation("issues/delete-comment")
def delete_comment(call):
    _writable(call, _comment(call), "write").delete(by=call.login)


@operation("reactions/create-for-issue-comment")
def react_to_comment(call):
    return react(call, _writable(call, _comment(call)))


@operation("issues/list-labels-for-repo", READ)
def list_labels(call):
    return call.page(call.repo.labels, lambda name: shapes.label(call.repo, name))


@operation("issues/create-label", WRITE)
def create_label(call):
    return 201, shapes.label(call.repo, call.repo.create_label(**call.body)["name"])


@operation("issues/add-labels", WRITE, role="triage")
def add_labels(call):
    issue = _writable(call, _issue(call))
    for name in call.body["labels"]:
        issue.add_label(name, by=call.login)
    return [shapes.label(call.repo, name) for name in issue.labels]


@operation("issues/remove-label", WRITE, role="triage")
def remove_label(call):
    issue, label = _writable(call, _issue(call)), call.repo.label(call.path["name"])
    if not label or label["name"] not in issue.labels:
        raise Refusal(404, "Label does not exist")
    issue.remove_label(label["name"], by=call.login)
    return [shapes.label(call.repo, name) for name in issue.labels]
