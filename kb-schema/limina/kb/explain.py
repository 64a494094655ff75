"""Turning a model's validation error into the key, the cause and the fix."""

import difflib
import re
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ValidationError

from limina.kb.text import shorten
from limina.kb.yaml_values import Location

# What pydantic adds to a location to say which of several types it tried.
_UNION_MEMBER = re.compile(r"Range|Choices|bool|int|float|str|constrained-\w+|.*\[.*\]")
_FIXES = {
    "missing": "is missing",
    "string_type": "must be one piece of text; put quotes around it if it has `: ` or brackets",
    "list_type": "must be a list, such as `[a, b]`",
    "dict_type": "must be `key: value` pairs, such as `{a: 1}`",
    "model_type": "must be `key: value` pairs, such as `{a: 1}`",
    "bool_parsing": "must be `true` or `false`",
    "float_parsing": "must be a number, with a decimal point and no thousands separator",
    "int_parsing": "must be a whole number",
}


def suggestion(word: str, known: Iterable[str]) -> str:
    names = sorted(known)
    close = difflib.get_close_matches(word.lower(), names, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Use one of: {', '.join(names)}."


def explain(error: ValidationError, model: type[BaseModel]) -> list[tuple[Location, str]]:
    """One sentence for each value at fault, with where it stands."""
    found: dict[Location, str] = {}
    # A misspelt key comes first: it is why another one is missing.
    for detail in sorted(error.errors(), key=lambda detail: detail["type"] != "extra_forbidden"):
        location = tuple(part for part in detail["loc"] if not _UNION_MEMBER.fullmatch(str(part)))
        key = ".".join(part for part in location if isinstance(part, str))
        if detail["type"] == "extra_forbidden":
            message = (
                f"`{key}` is not a known key. {suggestion(str(location[-1]), _keys(model, detail['loc']))}"
            )
        elif detail["type"] == "value_error":
            message = f"`{key}`{_shown(detail['input'])}: {detail['ctx']['error']}."
        else:
            fix = _FIXES.get(detail["type"]) or detail["msg"].replace("Input should", "must").replace(
                "'", "`"
            )
            message = f"`{key}`{_shown(detail['input'])} {fix}."
        found.setdefault(location, message.removeprefix("``: "))
    return list(found.items())


def _shown(value: Any) -> str:
    return f" ({shorten(value, 60)})" if isinstance(value, str) and value.strip() else ""


def _keys(model: type[BaseModel], location: Location) -> list[str]:
    """The keys of the innermost model that `location` runs through."""
    schema = model.model_json_schema()
    names = [str(part).title() for part in location[:-1]]
    inner = next(
        (schema["$defs"][name] for name in reversed(names) if name in schema.get("$defs", {})), schema
    )
    return list(inner["properties"])
