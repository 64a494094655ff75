"""The endpoints, a module for each area. A handler returns a body, (status, body), or None for 204."""

from tests.fake_github.api import actions, apps, checks, issues, pulls, repos, settings
from tests.fake_github.api.call import HANDLERS

__all__ = ["HANDLERS", "actions", "apps", "checks", "issues", "pulls", "repos", "settings"]
