"""Where each value stands in a file's text, so that it can be replaced and nothing else touched."""

import ast
import json
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import yaml

_NUMBER = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?")
_SWITCHES = (("false", "true"), ("no", "yes"), ("off", "on"))
_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}\[\]]|[^\s,:{}\[\]]++')
_YAML_PROPERTIES = re.compile(r"(?:[&!]\S*+\s++)*+")
_SECTION = re.compile(r"\s*+\[([^\]]++)\]")
_ASSIGNMENT = re.compile(
    r"""\s*+(?:export\ ++)?(?P<key>[^\s=:\#;][^=:]*+)[=:](?:\s*+(?=[^\#;]))?
        (?P<value>"[^"]*+"(?!\S)|'[^']*+'(?!\S)|(?:(?<!\s)[\#;]|[^\s\#;]|\s++(?![\#;]|$))*+)""",
    re.VERBOSE,
)


class Slot(NamedTuple):
    """`value` is None unless it is written out as one number, string or boolean."""

    key: str
    value: Any
    start: int = 0
    end: int = 0
    spell: Callable[[Any], str] = json.dumps


def json_slots(text: str) -> Iterator[Slot]:
    tokens = _JSON_TOKEN.finditer(text)

    def walk(token: re.Match[str], prefix: str) -> Iterator[Slot]:
        if token[0] not in ("{", "["):
            yield Slot(prefix[:-1], json.loads(token[0]), *token.span())
            return
        for index, item in enumerate(tokens):
            if item[0] in ("}", "]"):
                return
            if token[0] == "{":
                yield from walk(next(tokens), f"{prefix}{json.loads(item[0])}.")
            else:
                yield from walk(item, f"{prefix}{index}.")

    json.loads(text)  # Reports bad syntax, which the walk takes on trust.
    return walk(next(tokens), "")


def yaml_slots(text: str) -> Iterator[Slot]:
    events = yaml.parse(text, Loader=yaml.SafeLoader)

    def walk(event: Any, prefix: str) -> Iterator[Slot]:
        if not isinstance(event, yaml.CollectionStartEvent):
            yield _yaml_slot(prefix[:-1], event, text)
            return
        for index, item in enumerate(events):
            if isinstance(item, yaml.CollectionEndEvent):
                return
            if isinstance(event, yaml.SequenceStartEvent):
                yield from walk(item, f"{prefix}{index}.")
            elif isinstance(item, yaml.CollectionStartEvent):
                raise ValueError("a key is a list or a mapping")
            else:
                yield from walk(next(events), f"{prefix}{getattr(item, 'value', '*')}.")

    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            yield from walk(event, "")


def _yaml_slot(key: str, event: Any, text: str) -> Slot:
    if isinstance(event, yaml.AliasEvent) or event.style in ("|", ">"):
        return Slot(key, None)
    if not event.style and event.value in ("", "~", "null"):
        return Slot(key, None)
    properties = _YAML_PROPERTIES.match(text, event.start_mark.index)
    start = properties.end() if properties else event.start_mark.index
    value = event.value if event.style else _typed(event.value)
    return Slot(key, value, start, event.end_mark.index, partial(_spell_yaml, event.style))


def _spell_yaml(quote: str | None, value: Any) -> str:
    # As an item of `[...]`, a string is quoted whenever either style of collection would need it.
    style = quote if isinstance(value, str) and quote else None
    return yaml.safe_dump([value], default_flow_style=True, default_style=style, width=10**6).strip()[1:-1]


def python_slots(text: str) -> Iterator[Slot]:
    lines = text.encode().splitlines(keepends=True)
    line_starts = [0, *accumulate(len(line.decode()) for line in lines)]

    def offset(line: int, column: int) -> int:
        return line_starts[line - 1] + len(lines[line - 1][:column].decode())

    def walk(node: Any, prefix: str) -> Iterator[Slot]:
        if members := _python_members(node):
            for name, member in members:
                yield from walk(member, f"{prefix}{name}.")
        elif isinstance(node, ast.expr):
            value = None
            with suppress(ValueError, TypeError):
                value = ast.literal_eval(node)
            start, end = offset(node.lineno, node.col_offset), offset(*_end_of(node))
            yield Slot(prefix[:-1], value, start, end, partial(_spell_python, text[start]))

    return walk(ast.parse(text), "")


def _end_of(node: Any) -> tuple[int, int]:
    return node.end_lineno, node.end_col_offset


def _python_members(node: ast.AST) -> list[tuple[object, ast.AST]]:
    match node:
        case ast.Module(body) | ast.ClassDef(body=body):
            return [member for statement in body for member in _python_definitions(statement)]
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return [(key.value, value) for key, value in pairs if isinstance(key, ast.Constant)]
        case ast.Call(keywords=keywords):
            return [(keyword.arg, keyword.value) for keyword in keywords if keyword.arg]
        case ast.List(items) | ast.Tuple(items):
            return list(enumerate(items))
    return []


def _python_definitions(statement: ast.stmt) -> list[tuple[object, ast.AST]]:
    match statement:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
            return [(name, value)]
        case ast.ClassDef(name):
            return [(name, statement)]
    return []


def _spell_python(first_character: str, value: Any) -> str:
    if isinstance(value, str) and first_character == '"':
        return json.dumps(value, ensure_ascii=False)
    return repr(value)


def line_slots(text: str, *, shell: bool) -> Iterator[Slot]:
    """`NAME = value` lines, under `[sections]` or not. With `shell`, a value is quoted if it needs to be."""
    prefix = ""
    for line in re.finditer(r"[^\r\n]+", text):
        if section := _SECTION.match(line[0]):
            prefix = f"{section[1].strip()}."
        elif match := _ASSIGNMENT.match(text, *line.span()):
            raw = match["value"]
            quote = raw[0] if len(raw) > 1 and raw[0] == raw[-1] and raw[0] in "\"'" else ""
            old = raw[1:-1] if quote else raw
            spell = partial(_spell_like, old, quote, shell)
            yield Slot(prefix + match["key"].strip(), _typed(old), *match.span("value"), spell)


def _spell_like(old: str, quote: str, shell: bool, value: Any) -> str:
    text = str(value)
    if isinstance(value, bool):
        text = next((pair for pair in _SWITCHES if old.lower() in pair), _SWITCHES[0])[value]
        text = text.upper() if old.isupper() else text.title() if old.istitle() else text
    if shell and (not quote or set(text) & set("$`\\\"'")):
        return f'"{text}"' if "'" in text and not set(text) & set('$`\\"') else shlex.quote(text)
    return f"{quote}{text}{quote}"


def _typed(text: str) -> Any:
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return next((bool(pair.index(text.lower())) for pair in _SWITCHES if text.lower() in pair), text)
