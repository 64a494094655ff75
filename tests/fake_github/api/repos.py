"""The user, the repository, roles and files."""

import base64
from fnmatch import fnmatch

from tests.fake_github import shapes
from tests.fake_github.api.call import operation
from tests.fake_github.refusal import Refusal, found
from tests.fake_github.workflows import FOLDER


@operation("users/get-authenticated")
def get_user(call):
    if not call.by_person:
        raise Refusal(403, "Resource not accessible by integration")
    return {
        **shapes.user(call.github, call.login),
        **shapes.each("name company blog location email hireable bio", None),
        **shapes.each("public_repos public_gists followers following", 0),
        **shapes.each("created_at updated_at", "2020-01-01T00:00:00Z"),
    }


@operation("repos/get", "metadata:read")
def get_repository(call):
    return shapes.repository(call.repo) | {"permissions": _rights(call.repo, call.login)}


@operation("repos/get-collaborator-permission-level", "metadata:read", role="write")
def get_permission(call):
    login = call.path["username"]
    if login == "Copilot":
        raise Refusal(404, "Copilot is not a user")
    role = call.repo.role(login)
    permission = {"maintain": "write", "triage": "read"}.get(role, role)
    return {"permission": permission, "role_name": role, "user": None}


@operation("repos/list-collaborators", "metadata:read", role="write")
def list_collaborators(call):
    def shown(login):
        more = {"permissions": _rights(call.repo, login), "role_name": call.repo.role(login)}
        return shapes.user(call.github, login) | more

    return call.page(call.repo.collaborators, shown)


def _rights(repo, login):
    roles = {"admin": "admin", "push": "write", "pull": "read"}
    return {name: repo.has_role(login, role) for name, role in roles.items()}


@operation("repos/get-branch-rules", "metadata:read")
def list_rules(call):
    return call.page(
        {"type": kind} for kind, glob in call.repo.rules.items() if fnmatch(call.path["branch"], glob)
    )


def _refs(call):
    if not (refs := call.repo.git.refs()):
        raise Refusal(409, "Git Repository is empty.")
    return refs


@operation("git/get-ref", "contents:read")
def get_ref(call):
    name = f"refs/{call.path['ref']}"
    return _ref(call.repo, name, found(_refs(call).get(name)))


@operation("git/create-ref", "contents:write")
def create_ref(call):
    repo, name, sha = call.repo, call.body["ref"], call.body["sha"]
    if name in repo.git.refs():
        raise Refusal(422, "Reference already exists")
    with repo.pushed_by(call.login):
        repo.git("update-ref", name, sha)
    return 201, _ref(repo, name, sha)


@operation("git/list-matching-refs", "contents:read")
def list_refs(call):
    refs = _refs(call).items()
    return [_ref(call.repo, name, sha) for name, sha in refs if name.startswith(f"refs/{call.path['ref']}")]


def _ref(repo, name, sha):
    target = {"type": "commit", "sha": sha, "url": f"{repo.api_url}/git/commits/{sha}"}
    return {"ref": name, "node_id": sha, "url": f"{repo.api_url}/git/{name}", "object": target}


@operation("repos/get-content", "contents:read")
def get_content(call):
    git, path, ref = call.repo.git, call.path["path"], call.query.get("ref", "main")
    content = git.read(ref, path)
    if content is None:
        found(git.resolve(f"{ref}:{path}"))
        children = git("ls-tree", "-z", "--name-only", ref, f"{path}/").split("\0")[:-1]
        return [_entry(call.repo, ref, child) for child in children]
    if len(content) > 2**20:
        return _entry(call.repo, ref, path) | {"encoding": "none", "content": ""}
    return _entry(call.repo, ref, path) | {
        "encoding": "base64",
        "content": base64.encodebytes(content).decode(),
    }


@operation("repos/create-or-update-file-contents", "contents:write")
def put_content(call):
    repo, path, branch = call.repo, call.path["path"], call.body.get("branch", "main")
    if path.startswith(f"{FOLDER}/") and not call.token.workflows:
        raise (
            Refusal(404, "Not Found")
            if call.by_person
            else Refusal(403, "Resource not accessible by integration")
        )
    present = repo.git.resolve(f"{found(repo.tip(branch))}:{path}")
    if present and "sha" not in call.body:
        raise Refusal(422, 'Invalid request. "sha" wasn\'t supplied.')
    if present and call.body["sha"] != present:
        raise Refusal(409, f"{path} does not match {call.body['sha']}")
    files = {path: base64.b64decode(call.body["content"])}
    sha = repo.commit(files, call.body["message"], branch=branch, by=call.login)
    return 200 if present else 201, {"content": _entry(repo, sha, path), "commit": {"sha": sha}}


def _entry(repo, ref, path):
    _, kind, sha, size, *_ = repo.git("ls-tree", "--long", ref, path).split()
    url = f"{repo.api_url}/contents/{path}"
    return {
        **shapes.links(url, "git html download"),
        "type": "file" if kind == "blob" else "dir",
        "name": path.rpartition("/")[2],
        "path": path,
        "sha": sha,
        "size": int(size) if kind == "blob" else 0,
        "_links": shapes.each("self git html", url),
    }
