"""Git's smart HTTP, served by the real `git http-backend` behind GitHub's access rules."""

import re
import subprocess
from contextlib import nullcontext
from email.parser import BytesHeaderParser
from pathlib import Path

from tests.fake_github.bare import ENVIRONMENT

PATH = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)")
_ONLY_A_KB = re.compile(rb"(\w{4}shallow \w+\n?)*\w+ \w+ refs/heads/limina/\d+/kb\0[ -~]*?0000PACK")
_HOOKS = Path(__file__).parent / "hooks"


def answer(github, method, url, headers, content, credential):
    name, service = PATH.fullmatch(url.path).groups()
    repo, token = github.repositories.get(name.lower()), github.tokens.get(credential)
    writing = "git-receive-pack" in (service, url.query.removeprefix("service="))
    if token is None and (credential or writing or repo is None or repo.private):
        return _text(401, "Invalid username or token.", {"WWW-Authenticate": 'Basic realm="GitHub"'})
    if repo is None or (token and not repo.allows(token, "contents", "read")):
        return _text(404, "Repository not found.")
    if writing and not repo.allows(token, "contents", "write"):
        return _text(403, f"Permission to {name}.git denied to {token.login}.")

    # Each takes several requests: a fetch counts at its first, a push at the one that carries it.
    pushing = service == "git-receive-pack" and content != b"0000"
    request = fault = None
    if pushing or (service == "info/refs" and not writing):
        with github.lock:
            request, fault = github.traffic.begin(
                "git/push" if pushing else "git/fetch", method, url.path, token
            )
    if not fault or fault.after:
        env = {
            "GIT_PROJECT_ROOT": str(repo.git.directory),
            "PATH_INFO": f"/{service}",
            "REQUEST_METHOD": method,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": headers.get("Git-Protocol", ""),
        }
        with repo.pushed_by(token.login) if pushing else nullcontext():
            # A kb branch has no workflows, and the hook would be half of its push's time.
            guarded = pushing and not token.workflows and not _ONLY_A_KB.match(content)
            result = _backend(env, content, guard_workflows=guarded)
    if fault:
        result = _text(fault.refusal.status, fault.refusal.body["message"])
    if request:
        request.status = result[0]
    return result


def _backend(env, content, guard_workflows):
    settings = ["http.receivepack", "uploadpack.allowFilter", "uploadpack.allowAnySHA1InWant"]
    settings += ["receive.hideRefs=refs/pull", "receive.autogc=false", "receive.fsckObjects"]
    settings += [f"core.hooksPath={_HOOKS}"] * guard_workflows + ["core.fsync=none"]
    command = ["git", *(word for setting in settings for word in ("-c", setting)), "http-backend"]
    env = ENVIRONMENT | env | {"GIT_HTTP_EXPORT_ALL": "1"}
    output = subprocess.run(command, input=content, env=env, capture_output=True).stdout
    head, _, body = output.partition(b"\r\n\r\n")
    headers = dict(BytesHeaderParser().parsebytes(head))
    return int(headers.pop("Status", "200").split()[0]), headers, body


def _text(status, message, headers=None):
    return status, {"Content-Type": "text/plain"} | (headers or {}), f"{message}\n".encode()
