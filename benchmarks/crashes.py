"""Kill runs at random moments, fail their pushes and API calls, and count what is lost or done twice.

    python benchmarks/crashes.py [--quick] [--seed N]

Each job is the Action's own entry point with the real Codex in the sandbox, against the tests' fake GitHub
and scripted model. It starts from an empty folder, and gets SIGKILL a random time after a random number of
pushes. People comment all the while. In the end each mission is left to finish, and is checked against
what the people wrote and what the model saw.
"""

import argparse
import json
import multiprocessing
import os
import random
import re
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from limina.action.job.main import main as run_action
from limina.core.git import Git
from limina.core.store.branch import Branch
from limina.core.store.store import Store
from limina.kb.errors import LiminaError
from limina.kb.notes import Experiment, Finding, Guidance, Run
from limina.kb.validate import validate
from tests import tiny
from tests.fake_github import FakeGitHub
from tests.fake_github.traffic import Limits
from tests.github import installed
from tests.long_missions.machine import provider
from tests.scripted_model import Call, Say, ScriptedModel, Shell

KILLS, QUICK_KILLS, KILLS_A_MISSION = 200, 10, 50
# A job takes about 4 pushes to reach the model, and 10 to reach a verdict.
MEAN_PUSHES = 6
# Imported once, and not by each job.
PRELOADED = [
    *("__main__", "limina.action.job.work", "limina.action.engines.codex", "limina.action.tools.server"),
    *("limina.action.model_proxy", "genai_prices.data", "httpcore", "uvicorn.protocols.websockets.auto"),
]


def job(environ):
    os.setsid()
    os.environ.clear()
    os.environ.update(environ)
    os.chdir(environ["HOME"])
    with Path("log").open("w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    sys.exit(run_action())


class Ordeal:
    """One mission, from its issue to its end."""

    def __init__(self, github, model, seed):
        self.github, self.model, self.dice = github, model, random.Random(seed)
        github.traffic.limits = Limits(*[10**9] * 5)
        self.repo = installed.install(github)
        self.issue = installed.open_form(self.repo, Engine="codex")
        self.store = Store(Branch(Git(self.repo.git.directory), 1))
        self.comments, self.promised, self.answered = [], set(), set()
        self.ending, self.tally = False, Counter()
        model.play(self.researcher)
        installed.sync(self.repo)

    def researcher(self, request):
        """It takes its next step from the record, as a model does from the brief. Every other idea wins."""
        self.answered.update(re.findall(r"Remark \d+\.", request.text))
        self.promised.update(re.findall(r'^\{"id": "([HEF]\d+)"', request.result))
        self.model.requests.clear()
        kb = self.store.read()
        counts, latest = kb.state.counts, next(kb.newest(Experiment), None)
        number = counts.get("E", 0) + 1
        if kb.state.status != "RUNNING":
            return Say("Done.")
        if kb.state.measuring:
            return Call("wait", id=latest.id)
        if latest and counts.get("F", 0) < counts["E"]:
            return Call("conclude", experiment=latest.id, title=f"About {latest.id}", text="As measured.")
        if self.ending and latest and len(self.answered) == len(self.comments):
            return Call("checkpoint", then="finish", text="That is all.")
        if counts.get("H", 0) < number:
            return Call("hypothesize", **tiny.IDEA)
        value = 10 + number if number % 2 else -number
        if request.result.strip() != f"set {value}":
            return Shell(f"{tiny.set_value(value)}; echo set {value}")
        return Call("experiment", hypothesis=f"H{number:03d}", title=f"Set {value}")

    def comment(self):
        self.comments.append(self.issue.comment(f"Remark {len(self.comments)}.", by="bob"))

    def break_something(self):
        pattern = self.dice.choice(["git/push", "git/push", "git/fetch", "issues/*", "pulls/*", "*"])
        status, after = self.dice.choice([0, 500, 502, 503]), self.dice.random() < 0.5
        self.github.traffic.fail(pattern, status=status, after=after)

    def next_run(self):
        """Someone presses "Re-run", or a sync notices the loss and dispatches another job."""
        run = installed.work_runs(self.repo)[-1]
        if (
            run.conclusion == "failure"
            and self.store.read().state.status == "RUNNING"
            and self.dice.random() < 0.8
        ):
            run.rerun()
        for _ in range(20):
            if (run := installed.work_runs(self.repo)[-1]).status == "queued":
                return run
            # Lost runs forfeit what they reserved, and four in a row fail the mission. A person steps in.
            if (state := self.store.read().state).waiting_for == "budget":
                self.issue.comment(f"/limina budget usd={state.budget.usd * 10:.0f}", by="alice")
            elif state.status == "FAILED":
                self.issue.comment("/limina resume", by="alice")
            with suppress(LiminaError):
                installed.sync(self.repo)
            self.github.advance(60)
        raise SystemExit(f"No job was dispatched. {self.store.read().active.blocker}")

    def work(self, *, kill):
        run, traffic = self.next_run(), self.github.traffic
        folder = Path(tempfile.mkdtemp(dir=self.github.directory))
        environ = installed.job_environment(run, folder, max_usd=10**9) | provider(self.model)
        process = multiprocessing.get_context("forkserver").Process(target=job, args=(environ,))
        last_push = traffic.pushes + int(self.dice.expovariate(1 / MEAN_PUSHES)) if kill else float("inf")
        process.start()
        pushes, give_up = traffic.pushes, time.monotonic() + 300
        while process.is_alive() and pushes < last_push and time.monotonic() < give_up:
            time.sleep(0.02)
            if traffic.pushes > pushes:
                pushes = traffic.pushes
                if kill and self.dice.random() < 0.15:
                    self.comment()
                if kill and self.dice.random() < 0.2:
                    self.break_something()
        time.sleep(self.dice.uniform(0, 0.3))
        if process.is_alive():
            process.kill()
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.join()
        self.tally["kills"] += kill and process.exitcode == -signal.SIGKILL
        run.finish("failure" if process.exitcode else "success")
        if (log := folder / "log").exists() and re.search("Traceback|unexpected \\w+Error", log.read_text()):
            raise SystemExit(log.read_text())
        shutil.rmtree(folder, ignore_errors=True)

    def go_through(self, kills):
        self.comment()
        self.break_something()
        while self.tally["kills"] < kills:
            self.work(kill=True)
        self.ending = True
        for _ in range(5):
            if self.store.read().state.status != "COMPLETE":
                self.work(kill=False)
        self.github.traffic.heal()
        installed.sync(self.repo)
        return self.verdict()

    def verdict(self):
        kb = self.store.read()
        guidance, experiments = kb.all(Guidance), kb.all(Experiment)
        heard = {note.text("Message") for note in guidance if note.status == "acknowledged"} & self.answered
        lost = [comment.body for comment in self.comments if comment.body not in heard]
        lost += [name for name in self.promised if kb.find(name) is None]
        lost += [note.id for note in experiments if not note.finished]
        once = ("guidance", "acknowledged", "registered", "verdict", "run_ended")
        made = Counter(note.text("Message") for note in guidance)
        made.update(f"{event.kind} of {event.subject}" for event in kb.events() if event.kind in once)
        made.update(f"finding of {note.experiment}" for note in kb.all(Finding))
        made.update(
            comment.body.partition("\n")[0] for comment in self.issue.comments if "[bot]" in comment.author
        )
        made.update("pull request" for _ in self.repo.pulls)
        duplicated = [what for what, times in made.items() if times > 1]
        problems = [*map(str, validate(kb).problems)] + [f"it is {kb.state.status}"] * (not kb.state.outcome)
        for label, found in {"Lost": lost, "Duplicated": duplicated, "Invalid": problems}.items():
            if found:
                print(f"{label}: {found}", file=sys.stderr)
        failed = [request for request in self.github.traffic.requests if request.status in (0, 500, 502, 503)]
        return {
            "kills": self.tally["kills"],
            "failed_pushes": sum(request.operation == "git/push" for request in failed),
            "failed_calls": sum(request.operation != "git/push" for request in failed),
            "guidance": len(self.comments),
            "experiments": len(experiments),
            "runs": len(kb.all(Run)),
            "lost": len(lost),
            "duplicated": len(duplicated),
            "missions": 1,
            "valid": int(not problems),
        }


def mission(seed, kills):
    multiprocessing.set_forkserver_preload(PRELOADED)
    with (
        tempfile.TemporaryDirectory(prefix="crashes-", ignore_cleanup_errors=True) as folder,
        FakeGitHub(Path(folder)) as github,
        ScriptedModel() as model,
    ):
        return Ordeal(github, model, seed).go_through(kills)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--quick", action="store_true", help=f"{QUICK_KILLS} kills instead of {KILLS}")
    parser.add_argument("--seed", type=int, default=1)
    arguments, began = parser.parse_args(), time.monotonic()
    shares = [QUICK_KILLS // 2] * 2 if arguments.quick else [KILLS_A_MISSION] * (KILLS // KILLS_A_MISSION)
    seeds = [f"{arguments.seed}-{number}" for number in range(len(shares))]
    with ProcessPoolExecutor(len(shares)) as pool:
        results = list(pool.map(mission, seeds, shares))
    total = {key: sum(result[key] for result in results) for key in results[0]}
    for row in [list(total), *(result.values() for result in results)]:
        print("  ".join(f"{cell:>{len(key)}}" for key, cell in zip(total, row, strict=True)))
    print(json.dumps(total | {"seconds": round(time.monotonic() - began)}))
    return int(bool(total["lost"] or total["duplicated"] or total["valid"] < total["missions"]))


if __name__ == "__main__":
    sys.exit(main())
