"""Git's smart HTTP, served by the real `git upload-pack` and `receive-pack` under GitHub's rules."""

import gzip
import re
import subprocess
from contextlib import nullcontext
from pathlib import Path

from tests.fake_github.bare import ENVIRONMENT

PATH = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)")
_ONLY_A_KB = re.compile(rb"(\w{4}shallow \w+\n?)*\w+ \w+ refs/heads/limina/\d+/kb\0[ -~]*?0000PACK")
_CAPABILITIES = []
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
        content = gzip.decompress(content) if headers.get("Content-Encoding") == "gzip" else content
        # A kb branch has no workflows, and the hook would be half of its push's time.
        guarded = pushing and not token.workflows and not _ONLY_A_KB.match(content)
        program, protocol = "receive-pack" if writing else "upload-pack", headers.get("Git-Protocol", "")
        with repo.pushed_by(token.login) if pushing else nullcontext():
            if service == "info/refs":
                kind, body = "advertisement", _advertisement(repo, program, protocol)
            else:
                kind, body = "result", _serve(repo, program, protocol, content=content, guarded=guarded)
        result = 200, {"Content-Type": f"application/x-git-{program}-{kind}"}, body
    if fault:
        result = _text(fault.refusal.status, fault.refusal.body["message"])
    if request:
        request.status = result[0]
    return result


def _advertisement(repo, program, protocol):
    if program == "upload-pack" and protocol == "version=2":  # It names no ref, so one serves for all.
        if not _CAPABILITIES:
            _CAPABILITIES.append(_serve(repo, program, protocol, "--advertise-refs"))
        return _CAPABILITIES[0]
    line = f"# service=git-{program}\n".encode()
    return b"%04x%s0000%s" % (len(line) + 4, line, _serve(repo, program, protocol, "--advertise-refs"))


def _serve(repo, program, protocol, *options, content=b"", guarded=False):
    settings = ["uploadpack.allowFilter", "uploadpack.allowAnySHA1InWant", "core.fsync=none"]
    settings += ["receive.hideRefs=refs/pull", "receive.autogc=false", "receive.fsckObjects"]
    settings += [f"core.hooksPath={_HOOKS}"] * guarded
    command = ["git", *(word for setting in settings for word in ("-c", setting)), program, "--stateless-rpc"]
    env = ENVIRONMENT | {"GIT_PROTOCOL": protocol}
    return subprocess.run(
        [*command, *options, repo.git.directory], input=content, env=env, capture_output=True
    ).stdout


def _text(status, message, headers=None):
    return status, {"Content-Type": "text/plain"} | (headers or {}), f"{message}\n".encode()
