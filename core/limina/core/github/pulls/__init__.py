"""A mission's one open pull request: publishing the findings, and taking in what reviewers do."""

from limina.core.github.pulls.pull_requests import PullRequests

__all__ = ["PullRequests"]
