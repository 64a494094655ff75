"""One API request from door to door: contract, token, limits, faults, handler, ETag, contract."""

import hashlib
import json
from urllib.parse import parse_qsl

from tests.fake_github import contract
from tests.fake_github.api import HANDLERS
from tests.fake_github.api.apps import ANONYMOUS, BY_JWT
from tests.fake_github.api.call import Call
from tests.fake_github.description import API_VERSION
from tests.fake_github.refusal import Refusal


def answer(github, method, url, headers, content, credential):
    with github.lock:
        try:
            status, extra, body = _checked(github, method, url, headers, content, credential)
        except contract.Violation as violation:
            github.violations.append(f"{method} {url.path}: {violation}")
            status, extra, body = 400, {}, {"message": f"Against GitHub's description: {violation}"}
    if body is None:
        return status, extra, b""
    return status, extra | {"Content-Type": "application/json; charset=utf-8"}, json.dumps(body).encode()


def _checked(github, method, url, headers, content, credential):
    operation, in_path = contract.find(method, url.path.removeprefix("/api/v3"))
    if operation.id not in HANDLERS:
        raise contract.Violation(f"the fake lacks {operation.id}; add it under tests/fake_github/api")
    if headers.get("X-GitHub-Api-Version", API_VERSION) != API_VERSION:
        raise contract.Violation(f"only API version {API_VERSION} is described")
    token = github.tokens.get(credential)
    path = operation.parameters("path", in_path)
    query = operation.parameters("query", dict(parse_qsl(url.query, keep_blank_values=True)))
    call = Call(github, token, credential, url, path, query, operation.body(content))

    request, fault = github.traffic.begin(operation.id, method, url.path, token)
    try:
        status, body = _perform(call, method, operation.id, fault)
    except Refusal as refusal:
        status, body = refusal.status, refusal.body
        call.headers |= refusal.headers
    if status:
        operation.check_answer(status, body)
    if method == "GET" and status == 200:
        digest = hashlib.sha256(json.dumps([credential, url.geturl(), body]).encode()).hexdigest()
        call.headers["ETag"] = f'W/"{digest}"'
        if headers.get("If-None-Match") == call.headers["ETag"]:
            status, body = 304, None
    request.status = status
    if token:
        call.headers |= github.traffic.charge(token, status != 304)
    return status, call.headers, body


def _perform(call, method, name, fault):
    if name not in ANONYMOUS and (call.token is None or bool(call.token.app) != (name in BY_JWT)):
        raise Refusal(401, "Bad credentials")
    if name not in ANONYMOUS | BY_JWT:
        call.github.traffic.admit(call.token, method)
    if fault and not fault.after:
        raise fault.refusal
    result = HANDLERS[name](call)
    if fault:
        raise fault.refusal
    return result if isinstance(result, tuple) else (204 if result is None else 200, result)
