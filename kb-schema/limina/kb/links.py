"""Links between notes: clickable on GitHub, and a wikilink for Limina's tools and Obsidian."""

import posixpath
import re
from functools import lru_cache
from urllib.parse import quote

CHALLENGE = "mission/CHALLENGE.md"
STATE = "mission/STATE.md"
ACTIVE = "ACTIVE.md"
DASHBOARD = "DASHBOARD.md"
FIXED = {"CHALLENGE": CHALLENGE, "ACTIVE": ACTIVE, "DASHBOARD": DASHBOARD}

_WIKILINK = re.compile(r"\[\[([^\[\]|#\n]++)[^\[\]\n]*+\]\]")
_SLUG = re.compile(r"^((?:[HEFL]|[CS]R)\d{3,})-.*")


def relative(source: str, target: str) -> str:
    folder, _, name = target.rpartition("/")
    return _way(source.rpartition("/")[0], folder) + quote(name)


@lru_cache(maxsize=64)
def _way(start: str, end: str) -> str:
    return "" if start == end else quote(posixpath.relpath(f"/{end}", f"/{start}")) + "/"


def link(source: str, name: str, target: str) -> str:
    return f"- [{name}]({relative(source, target)}) <!-- [[{name}]] -->"


def fixed_links(source: str, *names: str) -> str:
    return "\n".join(link(source, name, FIXED[name]) for name in names)


def wikilinks(text: str) -> list[str]:
    """The names that `text` links to. A numbered note's file name stands for its id."""
    return [
        _SLUG.sub(r"\1", name) if "-" in name else name for name in map(str.strip, _WIKILINK.findall(text))
    ]
