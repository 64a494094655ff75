"""Which hosts confined code may reach."""

import json
from collections.abc import Iterable


def allow_line(hosts: Iterable[str]) -> str:
    """The line of a mission's settings that allows `hosts`."""
    names = [json.dumps(host) if host.startswith("*") else host for host in dict.fromkeys(hosts)]
    return f"network: [{', '.join(names)}]"
