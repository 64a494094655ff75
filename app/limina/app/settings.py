"""What the server is told by its environment."""

import ipaddress
import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from limina.core.resources import state_directory
from limina.kb.errors import BadInput

MIN_TOKEN = 16
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Settings:
    """`token` is the operator's: all of the local server, and only `/metrics` of the App."""

    url: str
    hosts: frozenset[str]
    origins: tuple[str, ...]
    cache: Path
    token: str = field(repr=False)
    token_file: Path | None


def read_settings(environ: Mapping[str, str], host: str, port: int) -> Settings:
    shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    own = f"http://{f'[{shown}]' if ':' in shown else shown}:{port}"
    url = _origin(environ.get("LIMINA_PUBLIC_URL", "").strip() or own, "LIMINA_PUBLIC_URL")
    named = [url, own, *(f"//{name.split('//')[-1]}" for name in _listed(environ, "LIMINA_ALLOWED_HOSTS"))]
    token_file = None if (token := configured_token(environ)) else state_directory(environ) / "api-token"
    return Settings(
        url=url,
        hosts=frozenset([*_LOOPBACK, *filter(None, map(host_of, named))]),
        origins=tuple(
            _origin(each, "LIMINA_CORS_ORIGINS") for each in _listed(environ, "LIMINA_CORS_ORIGINS")
        ),
        cache=_cache(environ),
        token=_kept_token(token_file) if token_file else token,
        token_file=token_file,
    )


def configured_token(environ: Mapping[str, str]) -> str:
    token = environ.get("LIMINA_API_TOKEN", "").strip()
    if token and (len(token) < MIN_TOKEN or not token.isascii() or len(token.split()) > 1):
        raise BadInput(
            f"LIMINA_API_TOKEN needs at least {MIN_TOKEN} ASCII characters, and no space. "
            "`openssl rand -hex 32` makes one."
        )
    return token


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def host_of(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None


def _listed(environ: Mapping[str, str], name: str) -> list[str]:
    return environ.get(name, "").replace(",", " ").split()


def _origin(url: str, name: str) -> str:
    """As a browser spells it."""
    scheme, _, rest = url.lower().rstrip("/").partition("://")
    if scheme not in ("http", "https") or not host_of(url) or set(rest) & set("/?#@*"):
        raise BadInput(f"{name} takes a scheme and a host with no path, such as https://limina.example.org.")
    return f"{scheme}://{rest.removesuffix(':443' if scheme == 'https' else ':80')}"


def _cache(environ: Mapping[str, str]) -> Path:
    from platformdirs import user_cache_path

    return Path(environ.get("LIMINA_CACHE_DIR") or user_cache_path("limina") / "server").absolute()


def _kept_token(file: Path) -> str:
    """It outlasts a restart, so that clients need setting up only once."""
    if not file.exists() or len(file.read_text().strip()) < MIN_TOKEN:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as opened:
            opened.write(f"{secrets.token_urlsafe(32)}\n")
    return file.read_text().strip()
