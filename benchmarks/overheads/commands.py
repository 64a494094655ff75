"""The commands that act on a mission, and the agent's tools, at 100 and at 10,000 notes. There is no target.

Each pass goes through them in order on a fresh copy of each mission, so the first search builds the index.
"""

import functools
import json
import shlex
import statistics
import tempfile
from pathlib import Path

from overheads import Measured, side_by_side
from overheads.big_missions import SIZES, big_mission
from overheads.prose import Prose
from tests import tiny
from tests.repositories import write

KEYS = ("command_seconds",)
READING = """status 1
mission list
mission show 1
runs 1
review 1
review 1 --artifact F010
search "stemming recall"
search --kind finding --status win
analytics
--json watch 1
mcp 1
report 1 ../report.html
export 1 ../out
kb validate ../out/kb
verify 1 F010"""
WRITING = """steer 1 "Try a larger value"
comment 1 --on F010 "Looks right"
tag 1 F010 keep
view save 1 dead-ends --kind hypothesis --status rejected
view show 1 dead-ends
source add 1 https://example.org/paper
budget 1 usd=50
reject 1 F010
rebase 1
pause 1
resume 1
stop 1
mission archive 1
mission create MISSION.md
mission edit 2 MISSION.md
start 2
kb import ../out/kb
resource variable LEVEL 1
init --local"""


def steps(terminal):
    """Each step's name, and how to take it."""
    prose, made = Prose(seed=2), {}

    def tool(name, **arguments):
        given = {key: made.get(str(value), value) for key, value in arguments.items()}
        made[name] = json.loads(terminal.run("tool", 1, name, json.dumps(given)).stdout).get("id")

    def commands(lines):
        return {line: functools.partial(terminal.run, *shlex.split(line)) for line in lines.split("\n")}

    # A tool's name among the arguments stands for the id that it returned.
    tools = {
        "brief": {},
        "search": {"query": "stemming recall"},
        "read": {"id": "E010"},
        "hypothesize": tiny.IDEA,
        "experiment": {"hypothesis": "hypothesize", "title": prose.title()},
        "wait": {"id": "experiment"},
        "observe": {"experiment": "experiment", "text": prose.text(3)},
        "conclude": {"experiment": "experiment", "title": prose.title(), "text": prose.text(6)},
        "tune": {"hypothesis": "hypothesize", "knobs": {"value.toml": {"value": [1, 9]}}, "trials": 5},
        "note": {"kind": "lesson", "title": prose.title(), "text": prose.text(8)},
        "reply": {"guidance": "G001", "text": prose.text(2)},
        "checkpoint": {"next_step": prose.text(1)},
    }
    write(terminal.directory, {"value.toml": "value = 1\n"})
    return {
        "search, building the index": lambda: terminal.run("search", "cache"),
        **commands(READING),
        **{f"tool 1 {name}": functools.partial(tool, name, **given) for name, given in tools.items()},
        **commands(WRITING),
    }


def measure(quick):
    seconds = {}
    for _ in range(1 if quick else 3):
        with tempfile.TemporaryDirectory() as folder:
            small, large = (steps(big_mission(size, Path(folder, str(size)))) for size in SIZES)
            for name in small:
                pair = side_by_side(small[name], large[name], rounds=1, warm_up=False)
                seconds.setdefault(name, []).append(pair)
    medians = {
        name: [round(statistics.median(each), 2) for each in zip(*passes, strict=True)]
        for name, passes in seconds.items()
    }
    rows = [(name, *(f"{value:.2f}" for value in pair)) for name, pair in medians.items()]
    return Measured(
        rows=[("Seconds for `limina …`", "100 notes", "10,000 notes"), *rows], details={KEYS[0]: medians}
    )
