"""What each kind of sync costs a job that starts with an empty cache, and what the App's work costs.

Times include the fake GitHub, which runs in this process and checks its own answers.
"""

from contextlib import redirect_stdout
from dataclasses import asdict

from limina.app.github_app.events import Thread
from limina.core.github.sync.watchdog import sweep
from overheads import Figure, Measured
from overheads.on_github import cost_of, hosted_mission, many_missions, unlimited_github
from tests.app.github_app.served import worker_of
from tests.fake_github.apps import App
from tests.github.installed import in_a_job, install, on_comment, open_form, sync

KEYS = ("comment_sync_ratio_50k",)
COMMENTS, MISSIONS = 1000, 200
SMALL, LARGE = "100 notes, 100 files", "100 notes, 50,000 files"
INPUTS = {SMALL: (100, 100), "10,000 notes, 100 files": (10_000, 100), LARGE: (100, 50_000)}


def comment(repo, number=1):
    repo.threads[number].comment("Try another way.")
    return cost_of(repo.github, lambda: on_comment(repo, number))


def watchdog(repo):
    def tick():
        assert in_a_job(repo, sweep) == []

    return cost_of(repo.github, tick)


def of_jobs(github):
    for index, (name, sizes) in enumerate(INPUTS.items()):
        repo = hosted_mission(github, f"r{index}", *sizes)
        yield "publishing wins", name, cost_of(github, lambda repo=repo: sync(repo))
        assert len(repo.pulls) == 1
        yield "a comment", name, comment(repo)
        yield "an idle watchdog", name, watchdog(repo)

    (issue := open_form(repo := install(github))).comment("/limina pause")
    for number in range(COMMENTS):
        issue.comment(f"Remark {number}. " + "I see this too. " * 20, by=f"visitor{number % 50}")
    yield "the first sync", f"{COMMENTS:,} comments", cost_of(github, lambda: sync(repo))
    yield "a comment", f"{COMMENTS:,} comments", comment(repo)

    repo = many_missions(github, MISSIONS)
    in_a_job(repo, sweep)
    yield "a comment", f"{MISSIONS} missions", comment(repo, MISSIONS)
    yield "an idle watchdog", f"{MISSIONS} missions", watchdog(repo)


def of_the_app(github):
    app, bare, repo = App(github), github.create_repository("acme/bare"), install(github, name="acme/app")
    app.install(bare, repo)
    with worker_of(app) as worker:

        def swept(repo):
            return cost_of(github, lambda: worker.sweep(repo.name))

        def synced():
            return cost_of(github, lambda: worker.sync(Thread(repo.name, 1)))

        yield "App: the set-up pull request", "", swept(bare)
        yield "App: a first look", "no mission", swept(repo)
        issue = open_form(repo)
        yield "App: a mission starts", "", synced()
        issue.comment("Try another way.")
        yield "App: a comment", "", synced()
        worker.sweep(repo.name)
        for rounds in ("first", "second"):
            github.advance(1800)
            yield f"App: an hour's {rounds} sweep", "one running mission", swept(repo)


def measure(quick):
    with unlimited_github() as github, redirect_stdout(None):  # A job prints its log.
        costs = {(what, where): cost for what, where, cost in (*of_jobs(github), *of_the_app(github))}
    rows = [("Sync", "Input", "Seconds", "Requests", "304s", "Writes", "Fetches", "Pushes", "KB", "Tokens")]
    for place, cost in costs.items():
        seconds, *counts = asdict(cost).values()
        rows.append((*place, f"{seconds:.2f}", *(f"{count:,}" for count in counts)))
    ours, baseline = (costs["a comment", where].kilobytes for where in (LARGE, SMALL))
    against = "the bytes that the same comment's sync fetches in a 100-file repository"
    details = {"syncs": {", ".join(filter(None, place)): asdict(cost) for place, cost in costs.items()}}
    return Measured([Figure(KEYS[0], against, ours, baseline, target=1.2, unit="KB")], rows, details)
