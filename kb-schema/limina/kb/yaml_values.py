"""Reading frontmatter as plain values, each with its line.

Scalars stay text for the models to interpret, because YAML's own guesses turn the command `true`
into a boolean and `1:30` into ninety. Aliases are refused: they can expand without bound.

Limina writes one JSON value a line, which is read several times faster as JSON, and with no need to
import a YAML parser. Anything else, and every fault, is left to that parser.
"""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from limina.kb.yaml_events import Reading

MAX_DEPTH = 16
Location = tuple[str | int, ...]
_LONGEST_JSON_KEY = 100
_PLAIN_LINE = re.compile(
    r'^(\w[\w-]{0,99}): (?:"([^"\\\n]+)"|(\w[\w.-]*)|(["\[{-].*))$', re.MULTILINE | re.ASCII
)


class YamlError(ValueError):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass
class Values:
    data: dict[str, Any] = field(default_factory=dict)
    text: str = ""

    @cached_property
    def _reading(self) -> "Reading":
        from limina.kb.yaml_events import read_yaml

        return read_yaml(self.text)

    @property
    def unquoted(self) -> set[Location]:
        """The scalars that were written without quotes."""
        return self._reading.unquoted

    def line_of(self, location: Location) -> int:
        """The line of the value, or of the nearest one that holds it. Lines count from 1."""
        while location and location not in self._reading.lines:
            location = location[:-1]
        return self._reading.lines.get(location, 1)


def read_values(text: str) -> Values:
    values = Values(text=text)
    try:
        values.data = _json_lines(text.strip("\n"))
    except (ValueError, RecursionError):
        values.data = values._reading.data
    return values


def _json_lines(text: str) -> dict[str, Any]:
    """Raises ValueError wherever YAML might read `text` in another way."""
    lines = _PLAIN_LINE.findall(text)
    data = {
        key: quoted or (word if word and word != "null" else _as_text(_decode(word or other), 1))
        for key, quoted, word, other in lines
    }
    if len(data) != text.count("\n") + 1 or not text.replace("\n", "").isprintable() or "\\u" in text:
        raise ValueError
    return _without_nulls(data)


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs) or any(len(key) > _LONGEST_JSON_KEY for key in mapping):
        raise ValueError
    return mapping


_decode = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=_mapping
).decode


def _as_text(value: Any, depth: int) -> Any:
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, list | dict) and depth >= MAX_DEPTH:
        raise ValueError
    if isinstance(value, list):
        return [item if type(item) is str else _as_text(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return _without_nulls({key: _as_text(item, depth + 1) for key, item in value.items()})
    return value


def _without_nulls(data: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if value is not None} if None in data.values() else data
