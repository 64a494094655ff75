"""The machine's own pip, uv and npm settings, as variables that carry no credentials."""

import configparser
import netrc
import os
import re
import tomllib
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from limina.action.sandbox.policy import LOOPBACK_NAMES, Policy, Target
from limina.action.sandbox.registries import public_registries

PIP = """
    index-url extra-index-url find-links no-index trusted-host cert constraint
    timeout default-timeout retries disable-pip-version-check
""".split()  # noqa: SIM905
NPM = re.compile(r"(@[\w.-]+:)?registry|cafile|strict-ssl")
OTHERS = """
    UV_DEFAULT_INDEX UV_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL UV_FIND_LINKS UV_INSECURE_HOST
    COREPACK_NPM_REGISTRY GOPROXY
""".split()  # noqa: SIM905
PACKAGES = (".whl", ".whl.metadata", ".tar.gz", ".tgz")
URL = re.compile(r"https?://[^\s,|]+")


@dataclass(frozen=True)
class Index:
    url: SplitResult
    authorization: str | None = field(repr=False)

    @property
    def origin(self) -> str:
        return f"{self.url.scheme}://{self.url.netloc}"

    @property
    def relayed(self) -> bool:
        """Whether the supervisor must fetch from it, because confined code could not."""
        return bool(self.authorization) or self.url.hostname in LOOPBACK_NAMES

    def covers(self, path: str) -> bool:
        """Whether `path` is the index's or a package's. An API beside them may take the same login."""
        root = re.sub(r"/\+?simple$", "", unquote(self.url.path).rstrip("/"))
        plain = not re.search(r"/\.\.(/|$)|[;\\%?#]", path)
        return plain and (f"{path}/".startswith(f"{root}/") or path.endswith(PACKAGES))


class Indexes:
    def __init__(self, host: Mapping[str, str], prefixes: Sequence[str]) -> None:
        self._npmrc = _npmrc(host)
        self._settings = {
            **_pip(host, prefixes),
            **_uv(host),
            **{f"npm_config_{key}": value for key, value in self._npmrc.items() if NPM.fullmatch(key)},
            **{name: host[name] for name in OTHERS if name in host},
        }
        self._logins: dict[str, tuple[str, str, str]] = {}
        with suppress(OSError, netrc.NetrcParseError):
            self._logins = netrc.netrc(host.get("NETRC", Path.home() / ".netrc")).hosts
        self._found = {
            url: self._index(url) for value in self._settings.values() for url in URL.findall(value)
        }

    def hosts(self) -> list[str]:
        urls = [index.url for index in self._found.values() if not index.relayed]
        return [url.netloc for url in urls if not url.netloc.startswith("[")]

    def relayed(self) -> list[Index]:
        return [index for index in dict.fromkeys(self._found.values()) if index.relayed]

    def paths(self) -> list[Path]:
        """The local indexes, certificates and constraints that the settings name."""
        words = [word for value in self._settings.values() for word in value.split()]
        local = [Path(unquote(urlsplit(word).path)) for word in words if word.startswith("file:///")]
        # A folder index's pages link to files beside it.
        local = [path.parent if path.name == "simple" else path for path in local]
        return [*local, *(Path(word) for word in words if word.startswith("/"))]

    def certificates(self) -> list[str]:
        return [self._settings[name] for name in ("PIP_CERT", "npm_config_cafile") if name in self._settings]

    def env(self, relay_url: Callable[[Index], str]) -> dict[str, str]:
        def public(url: re.Match[str]) -> str:
            index = self._found[url[0]]
            return (relay_url(index) if index.relayed else index.origin) + index.url.path

        return {name: URL.sub(public, value) for name, value in self._settings.items()}

    def _index(self, text: str) -> Index:
        url = urlsplit(text)
        login, _, netloc = url.netloc.rpartition("@")
        url = url._replace(netloc=netloc)
        if login:
            return Index(url, _basic(unquote(login)))
        # A login that is kept for a public registry is for publishing.
        if Policy(public_registries()).grounds(Target(url.hostname or "", 443)):
            return Index(url, None)
        for key, value in sorted(self._npmrc.items(), reverse=True):
            scope, _, kind = key.rpartition(":")
            covered = scope and f"//{netloc}{url.path}/".startswith(f"{scope.rstrip('/')}/")
            if covered and value and kind in ("_authToken", "_auth"):
                return Index(url, f"{'Basic' if kind == '_auth' else 'Bearer'} {value}")
        if entry := self._logins.get(url.hostname or ""):
            return Index(url, _basic(f"{entry[0]}:{entry[2]}"))
        return Index(url, None)


def _basic(login: str) -> str:
    return "Basic " + b64encode((login if ":" in login else f"{login}:").encode()).decode()


def _texts(*paths: str | Path | None) -> Iterator[str]:
    for path in filter(None, paths):
        with suppress(OSError):
            yield Path(path).read_text(encoding="utf-8-sig", errors="replace")


def _config_home(host: Mapping[str, str]) -> Path:
    return Path(host.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _pip(host: Mapping[str, str], prefixes: Sequence[str]) -> dict[str, str]:
    files: list[str | Path] = [
        "/etc/xdg/pip",
        "/etc",
        Path.home() / ".pip",
        _config_home(host) / "pip",
        prefixes[0],
    ]
    parser = configparser.RawConfigParser(strict=False)
    if host.get("PIP_CONFIG_FILE") != os.devnull:
        for text in _texts(*(Path(folder, "pip.conf") for folder in files), host.get("PIP_CONFIG_FILE")):
            with suppress(configparser.Error):
                parser.read_string(text)
    found = {
        f"PIP_{key.upper().replace('-', '_')}": value
        for section in ("global", "install")
        if parser.has_section(section)
        for key, value in parser.items(section)
    } | dict(host)
    names = [f"PIP_{key.upper().replace('-', '_')}" for key in PIP]
    return {name: " ".join(found[name].split()) for name in names if name in found}


def _uv(host: Mapping[str, str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in _texts("/etc/uv/uv.toml", _config_home(host) / "uv/uv.toml", host.get("UV_CONFIG_FILE")):
        with suppress(tomllib.TOMLDecodeError):
            settings = tomllib.loads(text)
            settings |= settings.get("pip", {})
            indexes = [index for index in settings.get("index", []) if not index.get("explicit")]
            urls = {
                "UV_DEFAULT_INDEX": [index["url"] for index in indexes if index.get("default")][:1],
                "UV_INDEX": [index["url"] for index in indexes if not index.get("default")],
                "UV_INDEX_URL": [settings.get("index-url", "")],
                "UV_EXTRA_INDEX_URL": settings.get("extra-index-url", []),
            }
            found |= {name: " ".join(values) for name, values in urls.items() if any(values)}
    return found


def _npmrc(host: Mapping[str, str]) -> dict[str, str]:
    prefix = "npm_config_"
    given = {
        name[len(prefix) :].lower(): value for name, value in host.items() if name.lower().startswith(prefix)
    }
    user = given.get("userconfig", Path.home() / ".npmrc")
    found = {}
    for text in _texts(
        "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", given.get("globalconfig"), user
    ):
        for key, value in re.findall(r"^\s*([^\s#;=][^\s=]*)[ \t]*=[ \t]*(.*?)\s*$", text, re.MULTILINE):
            found[key] = re.sub(r"\$\{(\w+)\??\}", lambda name: host.get(name[1], ""), value.strip("\"'"))
    return found | given
