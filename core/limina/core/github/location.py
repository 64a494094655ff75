"""Which server, repository and token the environment and the user mean."""

import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from limina.core.github.errors import BadToken
from limina.kb.errors import BadInput

WORKFLOW, WATCHDOG = "limina.yml", "limina-watchdog.yml"
WORKFLOW_PATH = f".github/workflows/{WORKFLOW}"

_PUBLIC = "https://github.com"
_ALIASES = ("www.github.com", "ssh.github.com")
_NAME = r"(?P<name>[\w-]+/(?!\.\.?$)[\w.-]+?)(?:\.git)?/?"
_FORMS = (
    _NAME,
    rf"(?P<scheme>https?)://(?:[^/]*@)?(?P<host>[\w.-]+(?::\d+)?)/{_NAME}",
    rf"ssh://(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d+)?/{_NAME}",
    rf"(?:[\w.-]+@)?(?P<host>[\w.-]+):{_NAME}",
    rf"(?P<host>[\w.-]+(?::\d+)?)/{_NAME}",
)


@dataclass(frozen=True)
class Location:
    api_url: str
    server_url: str
    name: str


def locate(repository: str | None, environ: Mapping[str, str]) -> Location:
    """`repository` is OWNER/NAME, HOST/OWNER/NAME or a remote's URL; by default, the job's repository."""
    repository = (repository or environ.get("GITHUB_REPOSITORY", "")).strip()
    found = next(filter(None, (re.fullmatch(form, repository, re.ASCII) for form in _FORMS)), None)
    if found is None:
        shown = re.sub(r"//.*@", "//", repository)  # a remote's URL can hold a token
        problem = f"{shown!r} does not name a GitHub repository" if shown else "No repository is named"
        raise BadInput(f"{problem}. Give it as --repo OWNER/NAME.")
    parts = found.groupdict()
    server = _configured_server(environ)
    if "host" in parts:
        host = "github.com" if parts["host"].lower() in _ALIASES else parts["host"].lower()
        if host != _host(server):
            server = _PUBLIC if host == "github.com" else f"{parts.get('scheme', 'https')}://{host}"
    api = environ.get("GITHUB_API_URL") if server == _configured_server(environ) else None
    return Location((api or _api_of(server)).rstrip("/"), server, parts["name"])


def find_token(server_url: str, environ: Mapping[str, str]) -> str:
    """GH_TOKEN goes only to the server that the environment names, never to any host that a remote has."""
    host = _host(server_url)
    names = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"] if _is_enterprise_server(server_url) else []
    if server_url == _configured_server(environ):
        names += ["GH_TOKEN", "GITHUB_TOKEN"]
    for name in names:
        if token := environ.get(name, "").strip():
            return token
    with suppress(OSError, subprocess.SubprocessError):
        command = ["gh", "auth", "token", "--hostname", host]
        return subprocess.check_output(command, env=environ, stderr=subprocess.DEVNULL, text=True, timeout=30)
    fix = names[0] if names else f"GH_HOST={host} and GH_TOKEN"
    raise BadToken(f"There is no token for {host}. Set {fix}, or run `gh auth login --hostname {host}`.")


def _configured_server(environ: Mapping[str, str]) -> str:
    server = environ.get("GITHUB_SERVER_URL") or environ.get("GH_HOST") or _PUBLIC
    return (server if "://" in server else f"https://{server}").rstrip("/").lower()


def _host(server_url: str) -> str:
    return server_url.partition("://")[2]


def _is_enterprise_server(server_url: str) -> bool:
    return server_url != _PUBLIC and not server_url.endswith(".ghe.com")


def _api_of(server_url: str) -> str:
    return f"{server_url}/api/v3" if _is_enterprise_server(server_url) else f"https://api.{_host(server_url)}"
