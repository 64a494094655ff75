"""From `limina run` on a mission that has run before to the first request that the model gets."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from overheads import Figure, Measured
from tests import tiny
from tests.scripted_model import Call, Say, ScriptedModel
from tests.terminal import ENGINES, LIMINA, Terminal

KEYS = ("first_request_ratio",)
BARE = Path(__file__).with_name("bare_sdk.py")


def seconds_to_request(terminal, model, command, script):
    """The command is left to end by itself, so that none of its work falls into the next one's time."""
    model.play(script, then=Say("Done."))
    model.requests.clear()
    start = time.monotonic()
    subprocess.run(command, cwd=terminal.directory, env=terminal.env, check=True, capture_output=True)
    return model.requests[0].at - start


def compare(engine, rounds):
    with (
        tempfile.TemporaryDirectory() as folder,
        Terminal(Path(folder)) as terminal,
        ScriptedModel() as model,
    ):
        terminal.create(tiny.files(), engine)
        terminal.use_model(model)
        sides = (
            ([LIMINA, "run", "1"], [Call("checkpoint", then="ask", text="What next?")]),
            ([sys.executable, BARE, engine, model.url], []),
        )
        timed = [[seconds_to_request(terminal, model, *side) for side in sides] for _ in range(1 + rounds)]
    # The first round holds the preflight, and each engine's own first start.
    ours, bare = map(statistics.median, zip(*timed[1:], strict=True))
    return Figure(KEYS[0], f"the bare SDK of {engine}", ours, bare, target=2)


def measure(quick):
    figures = {engine: compare(engine, rounds=2 if quick else 7) for engine in ENGINES}
    rows = [(name, f"{f.ours:.2f} s", f"{f.baseline:.2f} s", f"{f.ratio:.2f}") for name, f in figures.items()]
    worse = max(figures.values(), key=lambda figure: figure.ratio)
    return Measured([worse], [("To the first request", "Limina", "Bare SDK", "Ratio"), *rows])
