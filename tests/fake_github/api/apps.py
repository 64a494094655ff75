"""Apps and their installations."""

from datetime import UTC, datetime

from tests.fake_github import shapes
from tests.fake_github.api.call import by_id, operation
from tests.fake_github.refusal import Refusal, found

ANONYMOUS = {"apps/create-from-manifest", "apps/delete-token"}
# These take an App's JWT and nothing else, and nothing else takes one.
BY_JWT = {
    "apps/get-authenticated",
    "apps/list-installations",
    "apps/get-repo-installation",
    "apps/create-installation-access-token",
}


@operation("apps/create-from-manifest")
def convert(call):
    app = found(next((app for app in call.github.apps if app.code == call.path["code"]), None))
    app.code = None
    names = ("client_id", "client_secret", "webhook_secret", "pem")
    return 201, _shown(app) | {name: getattr(app, name) for name in names}


@operation("apps/delete-token")
def revoke(call):
    app = next((app for app in call.github.apps if app.client_id == call.path["client_id"]), None)
    found(app if app and app.client_secret == call.credential else None)
    found(call.github.tokens.pop(call.body["access_token"], None))


@operation("apps/get-authenticated")
def get_app(call):
    return _shown(call.token.app)


@operation("apps/list-installations")
def list_installations(call):
    return call.page(call.token.app.installations.values(), lambda installation: installation.shown())


@operation("apps/get-repo-installation")
def get_installation(call):
    repo = call.github.repositories.get(f"{call.path['owner']}/{call.path['repo']}".lower())
    return found(call.token.app.installation_of(found(repo))).shown()


@operation("apps/create-installation-access-token")
def create_token(call):
    installation = by_id(call.token.app.installations.values(), call.path["installation_id"])
    token, expires = installation.mint(call.body.get("repositories", []), call.body.get("permissions", {}))
    return 201, {"token": token, "expires_at": shapes.time(datetime.fromtimestamp(expires, UTC))}


@operation("apps/list-repos-accessible-to-installation")
def list_repositories(call):
    if (token := call.token).installation is None:
        raise Refusal(403, "You must authenticate with an installation access token.")
    repos = [token.repository] if token.repository else token.installation.repos
    return call.page(repos, shapes.repository, key="repositories")


@operation("repos/list-for-authenticated-user")
def list_own_repositories(call):
    if not call.by_person:
        raise Refusal(403, "Resource not accessible by integration")
    repos = (repo for repo in call.github.repositories.values() if call.login in repo.collaborators)
    latest_first = sorted(repos, key=lambda repo: repo.pushed_at, reverse=True)
    return call.page(latest_first, shapes.repository)


def _shown(app):
    return {
        **shapes.identity(app.id),
        **shapes.each("created_at updated_at", "2020-01-01T00:00:00Z"),
        "slug": app.slug,
        "name": app.manifest["name"],
        "owner": shapes.user(app.github, app.owner),
        "description": app.manifest.get("description"),
        "external_url": app.manifest["url"],
        "html_url": f"{app.github.url}/apps/{app.slug}",
        "permissions": app.manifest["default_permissions"],
        "events": list(app.manifest["default_events"]),
    }
