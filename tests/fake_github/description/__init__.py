"""GitHub's OpenAPI description, installed under .tools/ by `python -m tests.fake_github.description`."""

import base64
import fcntl
import hashlib
import json
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

API_VERSION = "2022-11-28"  # what the package's api.github.com.json describes
VERSION = "24.0.0"
SHA512 = "KIpEIm6oND1tyTT3m/xyJZVJuduifs9BKLevaIjm+MBheg4ossTzLrx2leNgJoXccoIx5SjGGH/Esu/yecjirg=="
INSTALLED = Path(__file__).parents[3] / ".tools" / f"github-openapi-{VERSION}.json"
_PROSE = {"description", "summary", "title", "example", "examples", "externalDocs", "tags"}
_NAMED_MEMBERS = {"properties", "schemas", "parameters", "responses", "headers"}


def install():
    """Return the description's path. Processes that find it missing wait for the first to fetch it."""
    if not INSTALLED.exists():
        INSTALLED.parent.mkdir(exist_ok=True)
        with INSTALLED.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not INSTALLED.exists():
                whole = _download()
                partial = INSTALLED.with_suffix(".partial")
                partial.write_text(json.dumps(_reduced({key: whole[key] for key in ("paths", "components")})))
                partial.replace(INSTALLED)
    return INSTALLED


def _download():
    if not shutil.which("npm"):
        raise RuntimeError("The tests need npm once, to fetch GitHub's OpenAPI description. Install Node.js.")
    with tempfile.TemporaryDirectory() as scratch:
        command = ["npm", "pack", "--loglevel=error", "--ignore-scripts", f"@octokit/openapi@{VERSION}"]
        subprocess.run(command, cwd=scratch, stdout=subprocess.DEVNULL, check=True)
        [archive] = Path(scratch).glob("*.tgz")
        if hashlib.sha512(archive.read_bytes()).digest() != base64.b64decode(SHA512):
            raise RuntimeError(f"{archive.name} does not have the pinned hash.")
        with tarfile.open(archive, "r|gz") as package:
            member = next(each for each in package if each.name == "package/generated/api.github.com.json")
            return json.load(package.extractfile(member))


def _reduced(node, named=False):
    """Drop the prose, and write OpenAPI's `nullable` as JSON Schema. In a `named` node, keys are names."""
    if isinstance(node, list):
        return [_reduced(each) for each in node]
    if not isinstance(node, dict):
        return node
    if named:
        return {name: _reduced(value) for name, value in node.items()}
    kept = {
        key: _reduced(value, key in _NAMED_MEMBERS)
        for key, value in node.items()
        if key not in _PROSE and not key.startswith("x-")
    }
    return {"anyOf": [{"type": "null"}, kept]} if kept.pop("nullable", False) else kept
