"""Accounts, repositories and issues as GitHub writes them, in answers and in event payloads."""

import zlib

_USER_LINKS = (
    "avatar followers following gists starred subscriptions organizations repos events received_events"
)
_REPOSITORY_LINKS = """archive assignees blobs branches collaborators comments commits compare contents
    contributors deployments downloads events forks git git_commits git_refs git_tags hooks issue_comment
    issue_events issues keys labels languages merges milestones notifications pulls releases ssh stargazers
    statuses subscribers subscription svn tags teams trees"""
_REPOSITORY_COUNTS = """forks forks_count network_count open_issues open_issues_count size stargazers_count
    subscribers_count watchers watchers_count"""
_REACTIONS = ("+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes")


def time(moment):
    return moment and moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def each(names, value):
    return dict.fromkeys(names.split(), value)


def links(url, names):
    return {"url": url} | {f"{name}_url": f"{url}/{name}" for name in names.split()}


def identity(number):
    return {"id": number, "node_id": f"N_{number}"}


def times(thing):
    return {"created_at": time(thing.created_at), "updated_at": time(thing.updated_at)}


def user(github, login):
    return login and {
        **identity(zlib.crc32(login.encode())),
        **links(f"{github.api_url}/users/{login}", _USER_LINKS),
        "login": login,
        "type": "Bot" if login.endswith("[bot]") or login == "Copilot" else "User",
        "html_url": f"{github.url}/{login}",
        "gravatar_id": "",
        "site_admin": False,
    }


def written(text):
    return {
        **identity(text.id),
        "body": text.body,
        "user": user(text.repo.github, text.author),
        "author_association": "COLLABORATOR" if text.author in text.repo.collaborators else "NONE",
    }


def repository(repo):
    return {
        **identity(repo.id),
        **links(repo.api_url, _REPOSITORY_LINKS),
        **each(_REPOSITORY_COUNTS, 0),
        **each("description homepage language license mirror_url", None),
        **each("archived disabled fork has_discussions has_downloads has_pages has_projects has_wiki", False),
        **each("created_at updated_at", time(repo.created_at)),
        "pushed_at": time(repo.pushed_at),
        "name": repo.name.partition("/")[2],
        "full_name": repo.name,
        "owner": user(repo.github, repo.owner),
        "private": repo.private,
        "has_issues": True,
        "default_branch": repo.default_branch,
        "html_url": repo.web_url,
        "clone_url": f"{repo.web_url}.git",
    }


def label(repo, name):
    known = repo.labels[name]
    rest = {"url": f"{repo.api_url}/labels/{name}", "default": False, **each("archived_at archived_by", None)}
    return known | identity(known["id"]) | rest


def thread(issue):
    return {
        **written(issue),
        **times(issue),
        **each("assignee milestone", None),
        "number": issue.number,
        "title": issue.title,
        "body": issue.body or None,
        "state": issue.state,
        "locked": False,
        "labels": [label(issue.repo, name) for name in issue.labels],
        "comments": len(issue.comments),
        "closed_at": time(issue.closed_at),
        "html_url": issue.html_url,
    }


def issue(issue):
    repo = issue.repo
    shown = thread(issue) | links(f"{repo.api_url}/issues/{issue.number}", "labels comments events")
    if issue.is_pull:
        urls = links(f"{repo.api_url}/pulls/{issue.number}", "diff patch")
        shown["pull_request"] = urls | {"html_url": issue.html_url, "merged_at": time(issue.merged_at)}
    return shown | {"repository_url": repo.api_url, "closed_by": user(repo.github, issue.closed_by)}


def comment(comment):
    return {
        **written(comment),
        **times(comment),
        "url": f"{comment.repo.api_url}/issues/comments/{comment.id}",
        "html_url": f"{comment.issue.html_url}#issuecomment-{comment.id}",
        "issue_url": f"{comment.repo.api_url}/issues/{comment.issue.number}",
        "reactions": {
            "url": f"{comment.repo.api_url}/issues/comments/{comment.id}/reactions",
            "total_count": len(comment.reactions),
            **{name: comment.reactions.count(name) for name in _REACTIONS},
        },
    }


def issue_event(issue, what, by, **more):
    github = issue.repo.github
    number = github.next_id()
    return {
        **identity(number),
        **each("commit_id commit_url performed_via_github_app", None),
        "url": f"{issue.repo.api_url}/issues/events/{number}",
        "actor": user(github, by),
        "event": what,
        "created_at": time(github.now()),
        **more,
    }
