"""The agent's writing tools at 10,000 notes against 100, in a running process and through `limina tool`.

The first call, which builds the search index, is left out here: `commands` shows it.
In a running process a tool is called as Codex and Claude Code call it, with the report left to the run's
publisher. A person's own agent has none, so its `conclude` also rebuilds the report of every finding. That
is shown beside the figure.
"""

import functools
import tempfile
from pathlib import Path

from limina.action.options import RunOptions
from limina.action.scribe import Scribe
from limina.action.tools.calling import call_tool
from limina.action.tools.desk import Desk
from limina.core.local import LocalProject
from limina.core.operations.experiments import RecordSamples, Register
from overheads import Figure, Measured, side_by_side
from overheads.big_missions import SIZES, big_mission
from overheads.prose import Prose

KEYS = ("write_ratio_10k",)
WITH_THE_REPORT = "`conclude` through `limina tool`"
ARGUMENTS = {
    "hypothesize": lambda prose, _: {
        "title": prose.title(),
        "statement": prose.text(5),
        "refuted_if": prose.text(1),
    },
    "note": lambda prose, _: {"kind": "lesson", "title": prose.title(), "text": prose.text(8)},
    "observe": lambda prose, _: {"experiment": "E020", "text": prose.text(3)},
    "conclude": lambda prose, ended: {
        "experiment": ended.pop(),
        "title": prose.title(),
        "text": prose.text(6),
    },
    "checkpoint": lambda prose, _: {"next_step": prose.text(1)},
}


def in_process(terminal):
    project = LocalProject(terminal.directory, terminal.env)
    desk = Desk(project, Scribe(project.store(1), RunOptions(terminal.env).report), None)
    return lambda tool, arguments: call_tool(desk, tool, arguments)


def by_command(terminal):
    return lambda tool, arguments: terminal.tool(tool, **arguments)


def ended_experiments(terminal, count):
    """Each can be concluded once."""
    project = LocalProject(terminal.directory, terminal.env)
    tree = project.store(1).read().state.lineage.champion_tree
    empty = Register(("H001",), "Nothing", tree, tree, b"", "There was no change.")
    names = []
    for _ in range(count):
        names.append(name := project.submit(1, empty)["id"])
        project.submit(1, RecordSamples(name, project.store(1).read().measurement(name)))
    return names


def call(caller, tool, prose, ended):
    caller(tool, ARGUMENTS[tool](prose, ended))


def measure(quick):
    ways = {"in a running process": (in_process, 15), "through `limina tool`": (by_command, 3)}
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        for seed, (way, (connect, fewest)) in enumerate(ways.items(), start=2):
            terminals = [big_mission(size, Path(folder, f"{seed}-{size}")) for size in SIZES]
            rounds = fewest if quick else 3 * fewest
            sides = [(connect(each), ended_experiments(each, rounds + 1)) for each in terminals]
            for tool in ARGUMENTS:
                calls = (functools.partial(call, caller, tool, Prose(seed), ended) for caller, ended in sides)
                small, large = side_by_side(*calls, rounds=rounds)
                against = f"the same call at 100 notes; the worst is `{tool}` {way}"
                figures[f"`{tool}` {way}"] = Figure(KEYS[0], against, large * 1000, small * 1000, 2, "ms")
    rows = [(name, f"{f.baseline:.1f}", f"{f.ours:.1f}", f"{f.ratio:.2f}") for name, f in figures.items()]
    details = {"own_agents_conclude_ratio_10k": round(figures.pop(WITH_THE_REPORT).ratio, 3)}
    worst = max(figures.values(), key=lambda figure: figure.ratio)
    return Measured([worst], [("Milliseconds", "100 notes", "10,000 notes", "Ratio"), *rows], details)
