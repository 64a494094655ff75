"""Pull requests and reviews as GitHub writes them."""

from tests.fake_github import shapes

_PARTS = "comments commits issue review_comment review_comments statuses"


def _url(pull):
    return f"{pull.repo.api_url}/pulls/{pull.number}"


def _hrefs(url, names):
    return {"_links": {name: {"href": f"{url}/{name}"} for name in names.split()}}


def _branch(repo, name, sha):
    owner = shapes.user(repo.github, repo.owner)
    return {
        "label": f"{repo.owner}:{name}",
        "ref": name,
        "sha": sha,
        "user": owner,
        "repo": shapes.repository(repo),
    }


def listed_pull(pull):
    return {
        **{key: value for key, value in shapes.thread(pull).items() if key != "comments"},
        **shapes.links(_url(pull), f"diff patch {_PARTS}"),
        **_hrefs(_url(pull), f"html self {_PARTS}"),
        "head": _branch(pull.repo, pull.head, pull.head_sha),
        "base": _branch(pull.repo, pull.base, pull.base_sha),
        "merged_at": shapes.time(pull.merged_at),
        "merge_commit_sha": pull.merge_commit_sha,
        "auto_merge": None,
        "draft": False,
    }


def pull(pull):
    return listed_pull(pull) | {
        "merged": pull.merged_at is not None,
        "merged_by": shapes.user(pull.repo.github, pull.merged_by),
        "mergeable": pull.mergeable if pull.state == "open" else None,
        "mergeable_state": "clean" if pull.mergeable else "dirty",
        "maintainer_can_modify": False,
        "comments": len(pull.comments),
        "review_comments": len(pull.line_comments),
        "commits": len(pull.commits),
        "additions": sum(added for added, _ in pull.changes),
        "deletions": sum(deleted for _, deleted in pull.changes),
        "changed_files": len(pull.changes),
    }


def review(review):
    return {
        **shapes.written(review),
        **_hrefs(_url(review.pull), "html pull_request"),
        "state": review.state,
        "commit_id": review.commit_id,
        "submitted_at": shapes.time(review.created_at),
        "html_url": f"{review.pull.html_url}#pullrequestreview-{review.id}",
        "pull_request_url": _url(review.pull),
    }


def line_comment(comment):
    pull = comment.issue
    return {
        **shapes.written(comment),
        **shapes.times(comment),
        **_hrefs(_url(pull), "self html pull_request"),
        **({"in_reply_to_id": comment.in_reply_to.id} if comment.in_reply_to else {}),
        "url": f"{comment.repo.api_url}/pulls/comments/{comment.id}",
        "html_url": f"{pull.html_url}#discussion_r{comment.id}",
        "pull_request_url": _url(pull),
        "pull_request_review_id": comment.review.id,
        "path": comment.path,
        "line": comment.line,
        "diff_hunk": comment.diff_hunk,
        "commit_id": pull.head_sha,
        "original_commit_id": comment.review.commit_id,
    }
