"""The half of the App that GitHub calls: the manifest flow, installations, webhooks and waking missions."""

from limina.app.github_app.app import GitHubApp
from limina.app.github_app.credentials import AppCredentials, load_credentials
from limina.app.github_app.manifest import setup_router

__all__ = ["AppCredentials", "GitHubApp", "load_credentials", "setup_router"]
