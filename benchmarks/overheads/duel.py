"""An experiment as Codex calls it, from the model's call to the engine's return, against a plain loop."""

import subprocess
import tempfile
import time
from collections import defaultdict, namedtuple
from functools import partial
from pathlib import Path

from overheads import Figure, Measured, seconds_of
from overheads.agents import engine_agent
from tests import tiny
from tests.terminal import Terminal

KEYS = ("duel_ratio",)
EVALUATOR = 'sleep 0.2; sed "s/value = \\(.*\\)/METRIC score=\\1.$((LIMINA_SEED % 1000))/" value.toml'
# What the agent sets the value to, from a baseline of 10, and the verdict.
CASES = {"an early rejection": (5, "NO_GAIN"), "a win": (20, "WIN")}
HEADER = (
    "With a 200 ms evaluator",
    "Runs",
    "Limina",
    "Plain loop",
    "Ratio",
    "If the loop skips the audit's run",
)


Timing = namedtuple("Timing", "runs ours plain unaudited")


def ratio(timing):
    return timing.ours / timing.plain


def plain_loop(repository, runs):
    for _ in range(runs):
        subprocess.run(["sh", "score.sh"], cwd=repository, capture_output=True, check=True)


def one_mission(folder):
    """Each case's runs, our seconds and the loop's. A win's runs are the recorded ones and the audit's."""
    with Terminal(folder) as terminal:
        terminal.create(tiny.files(deterministic=None) | {"score.sh": EVALUATOR}, "codex")
        with engine_agent(terminal) as agent:
            for name, (value, verdict) in CASES.items():
                agent.set_value(value)
                start = time.perf_counter()
                result = agent.call("experiment", hypothesis="H001", title=name)
                ours = time.perf_counter() - start
                assert result["verdict"] == verdict, result
                runs = result["runs"] + (verdict == "WIN")
                plain = seconds_of(partial(plain_loop, terminal.directory, runs))
                yield name, Timing(runs, ours, plain, plain * result["runs"] / runs)


def measure(quick):
    rounds = defaultdict(list)
    for _ in range(1 if quick else 3):
        with tempfile.TemporaryDirectory() as folder:
            for name, timing in one_mission(Path(folder)):
                rounds[name].append(timing)
    typical = {name: sorted(timings, key=ratio)[len(timings) // 2] for name, timings in rounds.items()}
    rows = [
        (
            name,
            str(t.runs),
            f"{t.ours:.2f} s",
            f"{t.plain:.2f} s",
            f"{ratio(t):.2f}",
            f"{t.ours / t.unaudited:.2f}",
        )
        for name, t in typical.items()
    ]
    figure = Figure(
        KEYS[0], "a win's runs in a plain loop", typical["a win"].ours, typical["a win"].plain, 1.2
    )
    return Measured([figure], [HEADER, *rows])
