"""Secrets, variables and the Actions settings. As on GitHub, a person with write access can set a secret."""

import base64
import re

from nacl.exceptions import CryptoError
from nacl.public import SealedBox

from tests.fake_github import shapes
from tests.fake_github.api.call import operation
from tests.fake_github.refusal import Refusal, found


@operation(
    "actions/get-github-actions-default-workflow-permissions-repository", "administration:read", role="admin"
)
def get_permissions(call):
    return {
        "default_workflow_permissions": call.repo.default_workflow_permissions,
        "can_approve_pull_request_reviews": call.repo.actions_may_open_pulls,
    }


@operation(
    "actions/set-github-actions-default-workflow-permissions-repository", "administration:write", role="admin"
)
def set_permissions(call):
    settings = get_permissions(call) | call.body
    call.repo.default_workflow_permissions = settings["default_workflow_permissions"]
    call.repo.actions_may_open_pulls = settings["can_approve_pull_request_reviews"]


@operation("actions/get-github-actions-permissions-repository", "administration:read", role="admin")
def get_policy(call):
    allowed = call.repo.allowed_actions
    return {"enabled": True, "allowed_actions": allowed} if allowed else {"enabled": False}


@operation("actions/get-repo-public-key", "secrets:read", role="write")
def get_public_key(call):
    key = base64.b64encode(bytes(call.repo.secrets_key.public_key)).decode()
    return {"key_id": str(call.repo.id), "key": key}


@operation("actions/list-repo-secrets", "secrets:read", role="write")
def list_secrets(call):
    return call.page(sorted(call.repo.secrets), lambda name: _shown(call, name), key="secrets")


@operation("actions/create-or-update-repo-secret", "secrets:write")
def put_secret(call):
    if call.body["key_id"] != str(call.repo.id):
        raise Refusal(422, "Bad request: the key_id is not this repository's.")
    try:
        value = SealedBox(call.repo.secrets_key).decrypt(base64.b64decode(call.body["encrypted_value"]))
    except CryptoError:
        raise Refusal(422, "Bad request: the secret could not be decrypted.") from None
    name = call.path["secret_name"].upper()
    replaced = name in call.repo.secrets
    _store(call.repo.secrets, name, value.decode(), most=100)
    return None if replaced else (201, {})


@operation("actions/delete-repo-secret", "secrets:write")
def delete_secret(call):
    found(call.repo.secrets.pop(call.path["secret_name"].upper(), None))


@operation("actions/list-repo-variables", "variables:read", role="write")
def list_variables(call):
    shown = [_shown(call, name) | {"value": value} for name, value in sorted(call.repo.variables.items())]
    return call.page(shown, key="variables", most=30)


@operation("actions/create-repo-variable", "variables:write")
def create_variable(call):
    if call.body["name"].upper() in call.repo.variables:
        raise Refusal(409, "Already exists - Variable already exists")
    _store(call.repo.variables, call.body["name"].upper(), call.body["value"], most=500)
    return 201, {}


@operation("actions/update-repo-variable", "variables:write")
def update_variable(call):
    found(call.repo.variables.get(name := call.path["name"].upper()))
    _store(call.repo.variables, name, call.body["value"], most=500)


@operation("actions/delete-repo-variable", "variables:write")
def delete_variable(call):
    found(call.repo.variables.pop(call.path["name"].upper(), None))


def _store(values, name, value, most):
    if not re.fullmatch(r"(?!GITHUB_)[A-Z_][A-Z0-9_]*", name):
        raise Refusal(422, "Names hold letters, digits and underscores, and start with no digit or GITHUB_.")
    if len(value.encode()) > 48 * 1024 or len(values.keys() | {name}) > most:
        raise Refusal(422, "The value is too large, or there are too many.")
    values[name] = value


def _shown(call, name):
    return {"name": name} | shapes.each("created_at updated_at", shapes.time(call.repo.created_at))
