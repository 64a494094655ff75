"""One winning experiment on one runner and on four, as real jobs against the fake GitHub.

The clock is the agent's: from its call of `experiment` until it has the verdict. The three measuring jobs
are asked for after that call, so their start counts. Both missions run at once, since they mostly sleep.
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from overheads import Figure, Measured
from tests import tiny
from tests.fake_github import FakeGitHub
from tests.github.installed import install, kb_of, open_form, sync, work_runs
from tests.parallel.runners import Runners
from tests.scripted_model import Call, Say, ScriptedModel, Shell
from tests.terminal import KEY, eventually

KEYS = ("parallel_speedup",)
SLEEP = 4
SETTINGS = f"measure: sleep {SLEEP}; sh score.sh\ngoal: maximize score\neditable: value.toml\nengine: codex\n"


def one_win(runners):
    """The seconds until the verdict, the runs that it counts, and the job time charged to the mission."""
    seen = {}

    def researcher(request):
        yield Call("hypothesize", **tiny.IDEA)
        yield Shell(tiny.set_value(11))
        start = time.perf_counter()
        result = (yield Call("experiment", hypothesis="H001", title="Eleven")).result_json
        if result["verdict"] is None:
            result = (yield Call("wait", id=result["id"])).result_json
        seen.update(result, seconds=time.perf_counter() - start)
        yield Call("checkpoint", then="ask", text="More?")
        yield Say("Done.")

    with (
        tempfile.TemporaryDirectory() as folder,
        FakeGitHub(Path(folder) / "github") as github,
        ScriptedModel(researcher, key=KEY) as model,
    ):
        repo = install(github)
        sync(repo, open_form(repo, settings=f"{SETTINGS}parallel: {runners}").number)
        with Runners(repo, folder, {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{model.url}/v1"}) as jobs:
            eventually(lambda: all(run.status == "completed" for run in work_runs(repo)), timeout=600)
        assert seen.get("verdict") == "WIN" and len(jobs.workers) == runners, jobs.logs
        return seen["seconds"], seen["runs"], kb_of(repo).state.spend.seconds


def measure(quick):
    with ThreadPoolExecutor(2) as pool:
        alone = pool.submit(one_win, 1)
        shared = [one_win(4) for _ in range(1 if quick else 2)]
    one, four = alone.result(), tuple(map(median, zip(*shared, strict=True)))
    rows = [("Runners", "Seconds to the verdict", "Runs counted", "Job seconds charged to the mission")]
    rows += [(count, *(f"{value:.0f}" for value in found)) for count, found in ((1, one), (4, four))]
    against = f"one runner, on an evaluator that sleeps {SLEEP} s"
    return Measured([Figure("parallel_speedup", against, four[0], one[0], target=3, is_speedup=True)], rows)
