"""Reading YAML event by event, so that scalars stay text and each keeps its line."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from limina.kb.text import clean
from limina.kb.yaml_values import MAX_DEPTH, Location, YamlError


@dataclass
class Reading:
    """`unquoted` holds the scalars that were written without quotes. Lines count from 1."""

    data: dict[str, Any] = field(default_factory=dict)
    lines: dict[Location, int] = field(default_factory=dict)
    unquoted: set[Location] = field(default_factory=set)


def read_yaml(text: str) -> Reading:
    values = Reading()
    events = yaml.parse(clean(text), Loader=yaml.CSafeLoader)
    try:
        for event in events:
            if isinstance(event, yaml.MappingStartEvent):
                values.data = _value(event, events, (), values)
            elif isinstance(event, yaml.NodeEvent):
                raise YamlError(
                    _line(event), "write each setting as `key: value`, with a space after the colon"
                )
    except yaml.MarkedYAMLError as error:
        unclosed = "flow" in (error.context or "") or "quoted" in (error.context or "")
        mark = error.context_mark if unclosed or "simple key" in (error.context or "") else error.problem_mark
        advice = "Indent with spaces, close every bracket, and put quotes around a value that has `: ` or `*`"
        raise YamlError(
            mark.line + 1 if mark else 1, f"this is not YAML ({error.problem}). {advice}"
        ) from error
    return values


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


def _value(event: yaml.Event, events: Iterator[yaml.Event], at: Location, values: Reading) -> Any:
    if len(at) > MAX_DEPTH:
        raise YamlError(_line(event), f"values are nested more than {MAX_DEPTH} deep")
    values.lines.setdefault(at, _line(event))
    if isinstance(event, yaml.ScalarEvent):
        if event.tag:
            raise YamlError(_line(event), "put quotes around a value that starts with `!`")
        if event.style:
            return event.value
        values.unquoted.add(at)
        return None if event.value in ("", "~", "null") else event.value
    if isinstance(event, yaml.SequenceStartEvent):
        items: list[Any] = []
        while not isinstance(item := next(events), yaml.SequenceEndEvent):
            items.append(_value(item, events, (*at, len(items)), values))
        return items
    if isinstance(event, yaml.MappingStartEvent):
        return _mapping(events, at, values)
    raise YamlError(_line(event), "YAML aliases are not read: write the value out, or put quotes around it")


def _mapping(events: Iterator[yaml.Event], at: Location, values: Reading) -> dict[str, Any]:
    mapping = {}
    while not isinstance(key := next(events), yaml.MappingEndEvent):
        if not isinstance(key, yaml.ScalarEvent):
            raise YamlError(_line(key), "a key must be a plain word")
        location = (*at, key.value)
        if location in values.lines:
            raise YamlError(_line(key), f"`{key.value}` is set twice. Keep one")
        values.lines[location] = _line(key)
        if (value := _value(next(events), events, location, values)) is not None:
            mapping[key.value] = value
    return mapping
