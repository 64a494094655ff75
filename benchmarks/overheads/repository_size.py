"""The same experiments in a small and a large repository, with an evaluator that takes 3 ms."""

import itertools
import json
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from overheads import Figure, Measured, seconds_of, side_by_side
from overheads.agents import direct_agent
from overheads.repositories import make_large_repository
from tests import tiny
from tests.terminal import Terminal

KEYS = ("repo_ratio_50k",)
SIZES = (100, 50_000)
FILES = tiny.files(deterministic=None)


class Researcher:
    """Every candidate is new, so none is answered from the record."""

    def __init__(self, set_value, call):
        self.set_value, self.call = set_value, call
        self.better, self.worse = itertools.count(11), itertools.count(9, -1)

    def experiment(self, verdict):
        self.set_value(next(self.better if verdict == "WIN" else self.worse))
        result = self.call(
            "experiment", hypothesis="H001", title="Another value", quick=verdict == "RECORDED"
        )
        assert result["verdict"] == verdict, result


def compare(researchers, cases, rounds):
    return {
        name: side_by_side(*(partial(each.experiment, verdict) for each in researchers), rounds=rounds * more)
        for name, (verdict, more) in cases.items()
    }


def managed(terminals, rounds):
    with ExitStack() as stack:
        opened = (
            direct_agent(each.directory, each.folder / "state", deterministic=None) for each in terminals
        )
        researchers = [Researcher(agent.set_value, agent.call) for agent in map(stack.enter_context, opened)]
        cases = {
            "an early rejection": ("NO_GAIN", 5),
            "a quick experiment": ("RECORDED", 5),
            "a win": ("WIN", 1),
        }
        return compare(researchers, cases, rounds)


def commands(terminals):
    """Mission 2 is for a person's own agent, and each of its calls is a process."""

    def once(*arguments):
        return [seconds_of(partial(terminal.run, *arguments)) for terminal in terminals]

    def own_agent(terminal):
        return Researcher(
            lambda value: (terminal.directory / "value.toml").write_text(f"value = {value}\n"),
            lambda name, **given: json.loads(terminal.run("tool", 2, name, json.dumps(given)).stdout),
        )

    once("mission", "create", "MISSION.md", "--engine", "external")
    timed = {"limina preflight": once("preflight", "MISSION.md"), "limina start": once("start", 2)}
    once("tool", 2, "hypothesize", json.dumps(tiny.IDEA))
    cases = {"limina tool: an early rejection": ("NO_GAIN", 3), "limina tool: a win": ("WIN", 1)}
    timed |= compare([*map(own_agent, terminals)], cases, rounds=1)
    return timed | {"limina verify": once("verify", 2, "E005")}


def measure(quick):
    with tempfile.TemporaryDirectory() as folder:
        terminals = []
        for size in SIZES:
            make_large_repository(Path(folder, str(size), "repo"), FILES, size)
            terminals.append(Terminal(Path(folder, str(size))))
        experiments = managed(terminals, rounds=1 if quick else 3)
        timed = experiments | ({} if quick else commands(terminals))
    name, (small, large) = max(experiments.items(), key=lambda item: item[1][1] / item[1][0])
    rows = [
        (name, f"{few:.2f} s", f"{many:.2f} s", f"{many / few:.2f}") for name, (few, many) in timed.items()
    ]
    figure = Figure(KEYS[0], f"100 files, in the worst case: {name}", large, small, target=2)
    return Measured([figure], [("", *(f"{size:,} files" for size in SIZES), "Ratio"), *rows])
