"""Reads and changes the values of knobs in TOML, JSON, YAML, Python, .env and ini files.

A key is a dotted path, such as `model.layers.0.size`.
"""

import difflib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import tomlkit
import yaml
from tomlkit.exceptions import TOMLKitError

from limina.action.tuning.slots import Slot, json_slots, line_slots, python_slots, yaml_slots
from limina.kb.errors import BadInput
from limina.kb.settings import Choice

Values = dict[str, dict[str, Choice]]  # by file, then by key

MAX_CHARACTERS = 1_000_000
_BOM = "\ufeff"


def read_values(name: str, text: str, keys: Iterable[str]) -> dict[str, Choice]:
    return {key: slot.value for key, slot in _find(name, text.removeprefix(_BOM), keys).items()}


def write_values(name: str, text: str, values: Mapping[str, Choice]) -> str:
    """`text` with these values in place. A value that is already there keeps its spelling."""
    body = text.removeprefix(_BOM)
    changed = [slot for key, slot in _find(name, body, values).items() if not same(slot.value, values[key])]
    for slot in changed:
        if not str(values[slot.key]).isprintable():
            raise BadInput(f"The value for `{slot.key}` in `{name}` must be one line of printable text.")
    if _suffix(name) == ".toml":
        document = tomlkit.parse(body)
        places = {key: (holder, member) for key, holder, member in _toml_places(document)}
        for slot in changed:
            holder, member = places[slot.key]
            holder[member] = values[slot.key]
        body = tomlkit.dumps(document) if changed else body
    else:
        for slot in sorted(changed, key=lambda slot: -slot.start):
            body = body[: slot.start] + slot.spell(values[slot.key]) + body[slot.end :]
    for key, value in read_values(name, body, values).items() if changed else ():
        # In a file without types, "7" is read as 7.
        if not same(value, values[key]) and str(value).lower() != str(values[key]).lower():
            raise BadInput(f"`{name}` cannot hold {values[key]!r} as `{key}`: it would be read as {value!r}.")
    return _BOM * text.startswith(_BOM) + body


def same(one: Choice, other: Choice) -> bool:
    """Equal, and not only because Python takes `True` for 1."""
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def _find(name: str, text: str, keys: Iterable[str]) -> dict[str, Slot]:
    by_key = defaultdict(list)
    for slot in _slots(name, text):
        by_key[slot.key].append(slot)
    found = {}
    for key in keys:
        if key not in by_key:
            raise _missing(name, key, list(by_key))
        if len(by_key[key]) > 1:
            raise BadInput(f"`{name}` sets `{key}` more than once. Keep one.")
        found[key] = by_key[key][0]
        if not isinstance(found[key].value, bool | int | float | str):
            raise BadInput(f"`{key}` in `{name}` must be written out as one number, string or boolean.")
    return found


def _slots(name: str, text: str) -> list[Slot]:
    if not (read := _FORMATS.get(_suffix(name))):
        raise BadInput(f"Knobs cannot be set in `{name}`. Keep them in one of: {', '.join(_FORMATS)}.")
    if len(text) > MAX_CHARACTERS:
        raise BadInput(f"`{name}` has over {MAX_CHARACTERS:,} characters. Move the knobs to a smaller file.")
    try:
        return list(read(text))
    except (RecursionError, MemoryError) as error:
        raise BadInput(f"`{name}` is nested too deeply. Move the knobs to a simpler file.") from error
    except (ValueError, SyntaxError, yaml.YAMLError, TOMLKitError) as error:
        raise BadInput(f"`{name}` cannot be read: {error}") from error


def _suffix(name: str) -> str:
    path = PurePosixPath(name.lower())
    return ".env" if path.name.startswith(".env") and path.suffix not in _FORMATS else path.suffix


def _missing(name: str, key: str, known: list[str]) -> BadInput:
    near = [each for each in known if f".{key}.".lower() in f".{each}.".lower()]
    if near := near or difflib.get_close_matches(key, known[:1000], 1):
        return BadInput(f"`{name}` has no value `{key}`. Did you mean `{near[0]}`?")
    return BadInput(f"`{name}` has no value `{key}`. Add it, with the value to start from.")


def _toml_places(holder: Any, prefix: str = "") -> Iterator[tuple[str, Any, str | int]]:
    for member in holder if isinstance(holder, dict) else range(len(holder)):
        if isinstance(child := holder[member], dict | list):
            yield from _toml_places(child, f"{prefix}{member}.")
        else:
            yield f"{prefix}{member}", holder, member


def _toml_slots(text: str) -> Iterator[Slot]:
    return (Slot(key, holder[member]) for key, holder, member in _toml_places(tomlkit.parse(text).unwrap()))


_FORMATS: dict[str, Callable[[str], Iterator[Slot]]] = {
    ".toml": _toml_slots,
    ".json": json_slots,
    ".yaml": yaml_slots,
    ".yml": yaml_slots,
    ".py": python_slots,
    ".env": partial(line_slots, shell=True),
    **dict.fromkeys((".ini", ".cfg", ".conf", ".properties"), partial(line_slots, shell=False)),
}
