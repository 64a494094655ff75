"""Finds every named value in some output: `METRIC` lines, pairs, JSON objects and Python dicts."""

import re
from collections.abc import Generator, Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from limina.action.referee.metrics.values import Value, read_value
from limina.kb.units import known_unit

MAX_DEPTH = 16
_NAME_CHARS = 100
_LINE_CHARS = 200

_MARK = re.compile(r"(?<![\w-])METRIC:?\s")
_BAR = re.compile(r"\d%\s?\||[█━]{3}.{0,60}?\d/\d|\[[=>.]{10}")
_STARTS_VALUE = r"(?=[-+−$€£\"'*`\[]{0,4}(?:\.?\d|(?i:nan|inf)|∞)|[\w.]{1,20}\()"
_SEPARATOR = re.compile(
    rf"(?:(?P<sign>=>?|(?<!\d):|:(?!\d\d:))\**+\s*+|(?<=\S)\s++(?:[|│]\s*+|(?:is|of|was)\s++)?){_STARTS_VALUE}"
)
_WORD = r"[\w@][\w@./#+^²-]*+"
# Names are matched backwards from the separator, in reversed text.
_NAME_REVERSED = re.compile(
    rf"[\s.*`\"']*+(?:[)\]](?P<note>[^()\[\]]{{1,30}})[(\[]\ ?)?(?P<name>[%]?{_WORD}(?:\ {_WORD}){{0,4}})"
)
_MARKED_NAME_REVERSED = re.compile(r"\s*+(?P<note>)(?P<name>[^\s\"'`]++)\s++:?CIRTEM")
_ANOTHER_NUMBER = re.compile(r"[\s|│]{1,40}[-+]?\d")
_OPENING = re.compile(r"""\{\s*+(?:["']|$)""")
_CONTINUATION = re.compile(r"""[\s"'{}\[\]]""")
_TOKEN = re.compile(
    r"""[{}\[\]]|(?P<string>"(?:[^"\\]|\\.?)*+"?|'(?:[^'\\]|\\.?)*+'?)(?P<colon>\s*+:\s*+)?"""
)
_ESCAPED = re.compile(r"\\u([0-9a-fA-F]{4})")
_QUOTED_VALUE_END = ('"', "'", '%"', "%'")


class Rank(IntEnum):
    """How plainly a value was stated. Only the highest rank that a name has counts."""

    OVERDRAWN = 0
    PROSE = 1
    BAR = 2
    STATED = 3
    TOOL = 4
    MARKED = 5


class Sighting(NamedTuple):
    """`path` is the words before the value, or the keys that lead to it."""

    path: tuple[str, ...]
    value: Value
    line: str
    rank: Rank
    joiner: str = "_"

    @property
    def name(self) -> str:
        return self.joiner.join(self.path).replace(" ", "_")


def find_sightings(lines: Iterable[tuple[str, bool]]) -> Iterator[Sighting]:
    open_keys: list[str] = []
    for line, overdrawn in lines:
        rank = _rank(line, overdrawn)
        if open_keys and not _CONTINUATION.match(line):
            open_keys.clear()
        position = 0
        while position < len(line):
            if not open_keys:
                opening = _OPENING.search(line, position)
                end = opening.start() if opening else len(line)
                yield from _pairs(line, position, end, rank)
                position = end
            position = yield from _object(line, position, open_keys, rank)


def _rank(line: str, overdrawn: bool) -> Rank:
    if _MARK.search(line):
        return Rank.MARKED
    if overdrawn:
        return Rank.OVERDRAWN
    return Rank.BAR if _BAR.search(line) else Rank.STATED


def _pairs(line: str, start: int, end: int, rank: Rank) -> Iterator[Sighting]:
    position = start
    while separator := _SEPARATOR.search(line, position, end):
        position = separator.end()
        before = line[max(start, separator.start() - _NAME_CHARS) : separator.start()]
        marked = separator["sign"] == "=" and _MARKED_NAME_REVERSED.match(before[::-1])
        name = marked or _NAME_REVERSED.match(before[::-1])
        if not name or not (found := read_value(line, position)):
            continue
        value, value_end = found
        words = name["name"][::-1].split()
        if "METRIC" in words:
            words = words[words.index("METRIC") + 1 :]
        while words and not any(map(str.isalpha, words[0])):
            del words[0]
        if not words:
            continue
        is_row = _is_row(line, separator.start() - name.end(), value_end)
        stated = separator["sign"] or is_row or (rank == Rank.MARKED and "METRIC" in before)
        if not stated and (_continues_name(line, value_end) or value.problem):
            continue
        if note := (name["note"] or "")[::-1]:
            if unit := known_unit(note):
                value = value._replace(unit=value.unit or unit)
            elif note != "%":
                words += note.split()
        shown = excerpt(line, position)
        yield Sighting(tuple(words), value, shown, rank if stated else min(rank, Rank.PROSE))
        position = value_end
        if stated:
            start = value_end


def _is_row(line: str, start: int, end: int) -> bool:
    """Whether a name and a value are all that the line holds, as in a table."""
    return len(line) <= _LINE_CHARS and not (line[:start] + line[end:]).strip(" \t|│%")


def _continues_name(line: str, end: int) -> bool:
    """Whether a number in prose belongs to a name or a row of numbers: `run 3: 0.9`, `avg 0.9 0.8`."""
    return line.startswith((":", "="), end) or bool(_ANOTHER_NUMBER.match(line, end))


def _object(line: str, start: int, open_keys: list[str], rank: Rank) -> Generator[Sighting, None, int]:
    """Reads to the outermost closing brace. Tokens, not a parser, so that reprs and repeated keys count."""
    key = ""
    for token in _TOKEN.finditer(line, start):
        if token[0] in "{[":
            open_keys.append(key)
            key = ""
        elif token[0] in "}]":
            open_keys.pop()
            key = ""
            if not open_keys:
                return token.end()
        elif token["colon"]:
            key = _ESCAPED.sub(_unescape, token["string"][1:-1][:_NAME_CHARS])
            if key and len(open_keys) <= MAX_DEPTH and (found := read_value(line, token.end())):
                value, end = found
                if line[token.end()] not in "\"'" or line.startswith(_QUOTED_VALUE_END, end):
                    yield Sighting((*filter(None, open_keys), key), value, excerpt(line, end), rank, ".")
    return len(line)


def _unescape(escape: re.Match[str]) -> str:
    character = chr(int(escape[1], 16))
    return character if character.isprintable() else "?"


def excerpt(line: str, position: int = 0) -> str:
    if len(line) <= _LINE_CHARS:
        return line.strip()
    start = max(0, position - _LINE_CHARS // 2)
    end = start + _LINE_CHARS
    return "…" * (start > 0) + line[start:end].strip() + "…" * (end < len(line))
