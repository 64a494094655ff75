"""What one supervisor holds early and late in a thousand experiments, each sandboxed and recorded."""

import multiprocessing
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

from overheads import Figure, Measured
from overheads.agents import direct_agent
from overheads.repositories import make_large_repository
from tests import tiny

KEYS = ("memory_ratio_1000",)
EXPERIMENTS = 1000
LOOKS = (100, 500, EXPERIMENTS)
HEADER = ("Experiments", "Resident MB", "Threads", "Open files", "Processes", "Scratch MB", "ms for each")


def holdings(scratch):
    process = psutil.Process()
    kilobytes = subprocess.run(["du", "-sk", scratch], capture_output=True, check=False).stdout.split()[0]
    megabytes = process.memory_info().rss / 2**20
    return megabytes, process.num_threads(), process.num_fds(), len(process.children()), int(kilobytes) / 1024


def research(folder):
    """One in a hundred wins. Each ten share a hypothesis, and the first of them gets a finding."""
    repository, looks = make_large_repository(folder / "repo", tiny.FILES, 100), {}
    with direct_agent(repository, folder / "state") as agent:
        since, done = time.perf_counter(), 0
        for number in range(1, EXPERIMENTS + 1):
            if is_first := number % 10 == 1:
                hypothesis = agent.call("hypothesize", **tiny.IDEA | {"title": f"Idea {number}"})["id"]
            wins = number % 100 == 51
            agent.set_value(10 + number if wins else -number)
            result = agent.call("experiment", hypothesis=hypothesis, title=f"Attempt {number}")
            assert result["verdict"] == ("WIN" if wins else "NO_GAIN"), result
            if is_first:
                agent.call("conclude", experiment=result["id"], title=f"Result {number}", text="As measured.")
            if number in LOOKS:
                pace = 1000 * (time.perf_counter() - since) / (number - done)
                looks[number] = (*holdings(folder / "state"), pace)
                since, done = time.perf_counter(), number
    return looks


def measure(quick):
    # A new process: in this one, memory that other comparisons have freed would hide any growth.
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as supervisor,
    ):
        looks = supervisor.submit(research, Path(folder)).result()
    rows = [(f"{number:,}", *(f"{round(value, 1):g}" for value in look)) for number, look in looks.items()]
    early, late = looks[LOOKS[0]][0], looks[EXPERIMENTS][0]
    figure = Figure(KEYS[0], f"the same supervisor after {LOOKS[0]}", late, early, target=1.15, unit="MB")
    return Measured([figure], [HEADER, *rows])
