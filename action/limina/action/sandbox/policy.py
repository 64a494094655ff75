"""Which hosts confined code may reach."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from typing import Literal, NamedTuple

from limina.kb.errors import BadInput

WEB_PORTS = (80, 443)
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
NO_PROXY = ",".join(LOOPBACK_NAMES)
FIRST_USER_PORT = 1024

# Azure, where GitHub's runners live, serves a machine's own settings at a public-looking address.
_PLATFORM = IPv4Address("168.63.129.16")
_NAT64 = IPv6Network("64:ff9b::/96")


class Target(NamedTuple):
    host: str
    port: int

    @classmethod
    def of(cls, host: str, port: int) -> "Target":
        """Raises ValueError unless this is a plain name or address: it will be shown to people."""
        host = host.lower().removesuffix(".")
        if not re.fullmatch(r"[a-z0-9_][a-z0-9_.-]{0,252}", host):
            host = str(IPv6Address(host.partition("%")[0]))
        if not 0 < port < 2**16:
            raise ValueError(port)
        return cls(host, port)

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def __str__(self) -> str:
        return self.host if self.port in WEB_PORTS and ":" not in self.host else self.authority


@dataclass(frozen=True)
class Policy:
    listed: Sequence[str]
    open: bool = False

    def grounds(self, target: Target) -> Literal["named", "pattern", "open"] | None:
        """Why `target` may be looked up at all: a name that is refused must not even reach DNS."""
        names = [
            name
            for name, _, port in (entry.lower().partition(":") for entry in self.listed)
            if target.port in ((int(port),) if port else WEB_PORTS)
        ]
        if target.host in names:
            return "named"
        if any(name.startswith("*.") and target.host.endswith(name[1:]) for name in names):
            return "pattern"
        return "open" if self.open else None

    def admits(self, target: Target, address: str) -> bool:
        """Whether `target` may be reached at an address that its name resolved to."""
        ip = _innermost(ip_address(address))
        own = ip.is_loopback or ip.is_link_local or ip.is_unspecified or ip.is_multicast or ip == _PLATFORM
        match self.grounds(target):
            case "named":
                return True
            case "pattern":
                return not own
            case "open":
                return ip.is_global and not own
        return False


def _innermost(ip: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(ip, IPv4Address):
        return ip
    return IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour or ip


def loopback_ports(hosts: Sequence[str]) -> list[int]:
    """The ports of the machine's own loopback that `hosts` lists."""
    ports = []
    for entry in hosts:
        name, _, port = entry.partition(":")
        if name in LOOPBACK_NAMES:
            if not FIRST_USER_PORT <= int(port or 0) < 2**16:
                raise BadInput(
                    f"`{entry}` in `network` needs a port from {FIRST_USER_PORT} to 65535, "
                    "as in `localhost:5432`."
                )
            ports.append(int(port))
    return ports


def allow_line(hosts: Iterable[str]) -> str:
    """The line of a mission's settings that allows `hosts`."""
    names = [json.dumps(host) if host.startswith(("*", "[")) else host for host in dict.fromkeys(hosts)]
    return f"network: [{', '.join(names)}]"
