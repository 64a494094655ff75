"""The one GraphQL query that Limina asks. The OpenAPI description does not cover it."""

import json
import re

from tests.fake_github import shapes

PATH = re.compile(r"(?:/api)?/graphql")
_KNOWN = "{ node(id: $id) { ... on Issue { lastEditedAt editor { login type: __typename } } } }"


def answer(github, method, url, headers, content, credential):
    asked, token = json.loads(content), github.tokens.get(credential)
    with github.lock:
        assert asked["query"].endswith(_KNOWN), f"The fake lacks the query {asked['query']}"
        request, fault = github.traffic.begin("graphql", "GET", url.path, token)  # It writes nothing.
        if token is None:
            status, extra, body = 401, {}, {"message": "Bad credentials"}
        elif fault:
            status, extra, body = fault.refusal.status, fault.refusal.headers, fault.refusal.body
        else:
            status, extra, body = 200, {}, _last_edit(github, token, asked["variables"]["id"])
        request.status = status
    return status, extra | {"Content-Type": "application/json"}, json.dumps(body).encode()


def _last_edit(github, token, node):
    issues = (issue for repo in github.repositories.values() for issue in repo.issues)
    issue = next((issue for issue in issues if shapes.identity(issue.id)["node_id"] == node), None)
    if issue is None or not issue.repo.allows(token, "issues", "read"):
        kind = "FORBIDDEN" if issue else "NOT_FOUND"
        return {"data": {"node": None}, "errors": [{"type": kind, "message": "Could not resolve to a node"}]}
    editor = issue.editor and {
        "login": issue.editor.removesuffix("[bot]"),
        "type": shapes.user(github, issue.editor)["type"],
    }
    return {"data": {"node": {"lastEditedAt": shapes.time(issue.edited_at), "editor": editor}}}
