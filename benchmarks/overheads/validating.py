"""`limina kb validate` against only reading and parsing the same 10,000 notes, each in a fresh process.

The baseline is python-frontmatter with libyaml, which leaves a note's body as one string. Limina's own
parser is faster, and is shown too. Both use one core and open no samples, patches or log, whereas
validation recomputes 3,000 verdicts from those on every core. So the table also shows processor time.
"""

import functools
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from overheads import Figure, Measured, side_by_side
from overheads.big_missions import big_mission
from tests.terminal import LIMINA

KEYS = ("validate_ratio",)
WITH_LIBRARY = """
import gc, glob
gc.disable()
import frontmatter
paths = glob.glob("kb/[gl]*/*.md") + glob.glob("kb/research/[hefl]*/*.md")
assert sum("id" in frontmatter.load(path) for path in paths) == 10_000
"""
WITH_OURS = """
import gc, glob, pathlib
gc.disable()
from limina.kb.note_files import read_note
from limina.kb.reader import Folder
paths, files = glob.glob("kb/[gl]*/*.md") + glob.glob("kb/research/[hefl]*/*.md"), Folder(pathlib.Path())
assert sum(bool(read_note(files.read(path), path.removeprefix("kb/")).id) for path in paths) == 10_000
"""


def run(command, terminal, processor_seconds):
    before = os.times()
    subprocess.run(command, env=terminal.env, cwd=terminal.folder, check=True, stdout=subprocess.DEVNULL)
    processor_seconds.append(sum(os.times()[2:4]) - sum(before[2:4]))


def measure(quick):
    commands = {
        "`limina kb validate`": [LIMINA, "kb", "validate", "kb"],
        "only parsing, with python-frontmatter": [sys.executable, "-c", WITH_LIBRARY],
        "only parsing, with Limina's parser": [sys.executable, "-c", WITH_OURS],
    }
    busy = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as folder:
        terminal = big_mission(10_000, Path(folder))
        terminal.run("export", 1, folder)
        runs = (functools.partial(run, command, terminal, busy[name]) for name, command in commands.items())
        seconds = side_by_side(*runs, rounds=3 if quick else 7)
    rows = [
        (name, f"{wall:.2f}", f"{statistics.median(busy[name]):.2f}")
        for name, wall in zip(commands, seconds, strict=True)
    ]
    ours, library, own_parser = seconds
    return Measured(
        [Figure(KEYS[0], "only reading and parsing the notes, with python-frontmatter", ours, library, 1.25)],
        [(f"Seconds, on {os.cpu_count()} cores", "Elapsed", "Processor"), *rows],
        {"validate_to_own_parser": round(ours / own_parser, 3)},
    )
