"""An experiment as Codex calls it, from the model's call to the engine's return, against a plain loop."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from overheads import Figure, Measured, seconds_of
from overheads.agents import engine_agent
from tests import tiny
from tests.terminal import Terminal

KEYS = ("duel_ratio",)
EVALUATOR = "sleep 0.2; sed 's/value = /METRIC score=/' value.toml"
# What the agent sets the value to, from a baseline of 10.
CASES = {"an early rejection": (9, "NO_GAIN"), "a win": (11, "WIN")}


def plain_loop(repository, runs):
    for _ in range(runs):
        subprocess.run(["sh", "score.sh"], cwd=repository, capture_output=True, check=True)


def one_mission(folder):
    """Each case's recorded runs, our seconds and the loop's. The audit's run counts as our overhead."""
    with Terminal(folder) as terminal:
        terminal.create(tiny.files(deterministic=None) | {"score.sh": EVALUATOR}, "codex")
        with engine_agent(terminal) as agent:
            for name, (value, verdict) in CASES.items():
                agent.set_value(value)
                start = time.perf_counter()
                result = agent.call("experiment", hypothesis="H001", title=name)
                ours = time.perf_counter() - start
                assert result["verdict"] == verdict, result
                runs = result["runs"]
                yield runs, ours, seconds_of(lambda runs=runs: plain_loop(terminal.directory, runs))


def measure(quick):
    rounds = []
    for _ in range(1 if quick else 3):
        with tempfile.TemporaryDirectory() as folder:
            rounds.append(dict(zip(CASES, list(one_mission(Path(folder))), strict=True)))
    medians = {
        name: [statistics.median(values) for values in zip(*(each[name] for each in rounds), strict=True)]
        for name in CASES
    }
    rows = [
        (name, f"{runs:g}", f"{ours:.2f} s", f"{plain:.2f} s", f"{ours / plain:.2f}")
        for name, (runs, ours, plain) in medians.items()
    ]
    figure = Figure(KEYS[0], "a win's runs in a plain loop", *medians["a win"][1:], target=1.2)
    return Measured([figure], [("With a 200 ms evaluator", "Runs", "Limina", "Plain loop", "Ratio"), *rows])
