"""The lines of a workflow that hand resources to the Action."""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import takewhile

from limina.core.resources.rules import PROVIDER_KEYS, Kind, check_name
from limina.kb.errors import BadInput

BEGIN, END = "# limina:resources", "# limina:end"
# In the Action's environment, a variable and a secret would otherwise look alike.
VARIABLE_PREFIX = "LIMINA_VAR_"


def variables_from(environ: Mapping[str, str]) -> dict[str, str]:
    """The variables that the workflow passed. One that does not exist arrives empty."""
    passed = (name for name, value in environ.items() if name.startswith(VARIABLE_PREFIX) and value)
    return {name.removeprefix(VARIABLE_PREFIX): environ[name] for name in passed}


def add_to_workflow(text: str, name: str, kind: Kind) -> str:
    """The workflow with this resource's line in every marked block."""
    name = check_name(name)
    key, value = (name, f"secrets.{name}") if kind == "secret" else (VARIABLE_PREFIX + name, f"vars.{name}")
    if key in PROVIDER_KEYS:  # A measuring job gets it only if the evaluator calls that provider.
        value = f"!contains(inputs.withhold, '{name}') && {value} || ''"

    def add(lines: list[str], begin: int, end: int) -> None:
        # GitHub rejects a workflow whose `env:` has a key twice, inside the markers or not.
        if key not in map(_key, _siblings(lines, begin)):
            lines.insert(end, lines[begin].replace(lines[begin].strip(), f"{key}: ${{{{ {value} }}}}"))

    return _edited(text, add)


def remove_from_workflow(text: str, name: str) -> str:
    """The workflow without this name's lines in the marked blocks."""
    keys = (name.upper(), VARIABLE_PREFIX + name.upper())

    def remove(lines: list[str], begin: int, end: int) -> None:
        lines[begin:end] = [line for line in lines[begin:end] if _key(line) not in keys]

    return _edited(text, remove)


def _edited(text: str, edit: Callable[[list[str], int, int], None]) -> str:
    lines = re.split(r"(?<=\n)", text)
    markers = [index for index, line in enumerate(lines) if line.strip() in (BEGIN, END)]
    if not markers or [lines[index].strip() for index in markers] != [BEGIN, END] * (len(markers) // 2):
        raise BadInput(
            f"The workflow needs the line `{BEGIN}` and, below it, `{END}` in the `env:` of each step that "
            "runs Limina. Add them, or run `limina init` again."
        )
    for begin, end in reversed(list(zip(markers[::2], markers[1::2], strict=True))):
        edit(lines, begin, end)
    return "".join(lines)


def _siblings(lines: list[str], marker: int) -> Iterator[str]:
    """The other lines of the mapping that holds the marker."""
    depth = _depth(lines[marker])

    def inside(line: str) -> bool:
        return _depth(line) >= depth or line.strip()[:1] in ("", "#")

    for side in (reversed(lines[:marker]), lines[marker:]):
        yield from (line for line in takewhile(inside, side) if _depth(line) == depth)


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _key(line: str) -> str:
    return line.partition(":")[0].strip(" \"'").upper()
