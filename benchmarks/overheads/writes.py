"""The agent's writing tools at 10,000 notes against 100, in a running process and through `limina tool`.

The first call, which builds the search index, is left out here: `commands` shows it.
"""

import functools
import tempfile
from pathlib import Path

from limina.action.external import use_tool
from limina.action.options import RunOptions
from limina.core.local import LocalProject
from overheads import Figure, Measured, side_by_side
from overheads.big_missions import SIZES, big_mission
from overheads.prose import Prose

KEYS = ("write_ratio_10k",)
ARGUMENTS = {
    "hypothesize": lambda prose: {
        "title": prose.title(),
        "statement": prose.text(5),
        "refuted_if": prose.text(1),
    },
    "note": lambda prose: {"kind": "lesson", "title": prose.title(), "text": prose.text(8)},
    "observe": lambda prose: {"experiment": "E020", "text": prose.text(3)},
}


def in_process(terminal):
    project, options = LocalProject(terminal.directory, terminal.env), RunOptions(terminal.env)
    return lambda tool, arguments: use_tool(project, 1, options, tool, arguments, None)


def by_command(terminal):
    return lambda tool, arguments: terminal.tool(tool, **arguments)


def call(caller, tool, prose):
    caller(tool, ARGUMENTS[tool](prose))


def measure(quick):
    ways = {"in a running process": (in_process, 15), "through `limina tool`": (by_command, 3)}
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        terminals = [big_mission(size, Path(folder, str(size))) for size in SIZES]
        for seed, (way, (connect, rounds)) in enumerate(ways.items(), start=2):
            callers = list(map(connect, terminals))
            for tool in ARGUMENTS:
                calls = (functools.partial(call, caller, tool, Prose(seed)) for caller in callers)
                small, large = side_by_side(*calls, rounds=rounds if quick else 3 * rounds)
                against = f"the same call at 100 notes; the worst is `{tool}` {way}"
                figures[f"`{tool}` {way}"] = Figure(KEYS[0], against, large * 1000, small * 1000, 2, "ms")
    rows = [(name, f"{f.baseline:.1f}", f"{f.ours:.1f}", f"{f.ratio:.2f}") for name, f in figures.items()]
    worst = max(figures.values(), key=lambda figure: figure.ratio)
    return Measured([worst], [("Milliseconds", "100 notes", "10,000 notes", "Ratio"), *rows])
