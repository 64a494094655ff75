"""GitHub's OpenAPI description, installed under .tools/ by `python -m tests.fake_github.description`."""

import base64
import fcntl
import hashlib
import json
import subprocess
import tarfile
import tempfile
from pathlib import Path

from tests.programs import require

API_VERSION = "2022-11-28"  # what the package's api.github.com.json describes
VERSION = "24.0.0"
SHA512 = "KIpEIm6oND1tyTT3m/xyJZVJuduifs9BKLevaIjm+MBheg4ossTzLrx2leNgJoXccoIx5SjGGH/Esu/yecjirg=="
INSTALLED = Path(__file__).parents[3] / ".tools" / f"github-openapi-{VERSION}.json"
_PROSE = {"description", "summary", "title", "example", "examples", "externalDocs", "tags"}
_NAMED_MEMBERS = {"properties", "schemas", "parameters", "responses", "headers"}


def install():
    """Return the description's path."""

    def reduce(whole):
        return _reduced({key: whole[key] for key in ("paths", "components")})

    return fetched(INSTALLED, f"@octokit/openapi@{VERSION}", SHA512, "generated/api.github.com.json", reduce)


def fetched(path, package, sha512, file, reduce):
    """Keep a JSON `file` of an npm package at `path`. Processes that find it missing wait for the first."""
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                partial = path.with_suffix(".partial")
                partial.write_text(json.dumps(reduce(_download(package, sha512, file))))
                partial.replace(path)
    return path


def _download(package, sha512, file):
    require("npm")
    with tempfile.TemporaryDirectory() as scratch:
        command = ["npm", "pack", "--loglevel=error", "--ignore-scripts", package]
        subprocess.run(command, cwd=scratch, stdout=subprocess.DEVNULL, check=True)
        [archive] = Path(scratch).glob("*.tgz")
        if hashlib.sha512(archive.read_bytes()).digest() != base64.b64decode(sha512):
            raise RuntimeError(f"{archive.name} does not have the pinned hash.")
        with tarfile.open(archive, "r|gz") as files:
            member = next(each for each in files if each.name == f"package/{file}")
            return json.load(files.extractfile(member))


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
