"""The Action's entry point. Only a job that works on a mission loads the supervisor."""

import math
import os
import tempfile
from pathlib import Path

from limina.action.job.inputs import Job
from limina.action.job.log import Log, commands_off
from limina.core.github.client import GitHubRepository
from limina.core.github.models import Account
from limina.core.github.pulls.plan import mission_of
from limina.core.github.site import Site
from limina.core.github.sync.dispatch import Dispatch, issue_number, start_dispatched
from limina.core.github.sync.mission import MissionSync
from limina.core.github.sync.watchdog import sweep, watch_over
from limina.core.redaction import Redactor
from limina.core.views.inert import block
from limina.core.views.status import job_summary
from limina.kb.errors import BadInput, LiminaError

# Long enough to sit out GitHub's outages and secondary limits, which delay work and must not lose it.
PATIENCE, ATTEMPTS = 900, math.inf


def main() -> int:
    # Out of the environment, these reach no child process.
    token = os.environ.pop("LIMINA_TOKEN", "")
    os.environ.pop("PYTHONPATH", None)
    job, redactor = Job(dict(os.environ)), Redactor([token])
    log = Log(redactor, Path(os.environ["GITHUB_STEP_SUMMARY"]))
    try:
        with commands_off(), tempfile.TemporaryDirectory(dir=os.environ["RUNNER_TEMP"]) as cache:
            api, server, name = (
                os.environ[f"GITHUB_{key}"] for key in ("API_URL", "SERVER_URL", "REPOSITORY")
            )
            repository = GitHubRepository(api, server, name, token, patience=PATIENCE, attempts=ATTEMPTS)
            perform(job, Site(repository, Path(cache), redactor), log)
    except LiminaError as error:
        log.error(str(error))
        log.summarise(f"### This job failed\n\n{block(str(error))}")
        return 1
    return 0


def perform(job: Job, site: Site, log: Log) -> None:
    if (task := job.input("task")) not in ("sync", "work", "watchdog"):
        raise BadInput("In the Limina workflow, `task` must be sync, work or watchdog.")
    if task == "watchdog":
        if problems := sweep(site, job.holder):
            raise LiminaError("\n".join(problems))
        return
    if task == "sync":
        watch_over(site.repository, Account(login=job.environ["GITHUB_ACTOR"]))
    number = issue_number(job.dispatched.get("issue", "")) if task == "work" else _subject(job, site)
    if number is None:
        log.report("sync", "This event is about no mission.")
        return
    sync = MissionSync(site, number, job.holder)
    try:
        if task == "work":
            from limina.action.job.work import work

            work(job, sync, job.dispatched.get("job", ""), log)
        else:
            sync.sync()
    finally:
        if sync.halted:
            log.report("status", f"The branch of mission {number} was deleted or rewound. See its issue.")
        elif sync.store.exists():
            kb, web_url = sync.store.read(), site.repository.web_url
            log.report("status", f"Mission {number} is {kb.state.status}.")
            log.summarise(job_summary(kb, web_url))


def _subject(job: Job, site: Site) -> int | None:
    """The mission that an event is about. Its text is never taken from the event."""
    if job.event_name == "workflow_dispatch":
        given = {
            name: job.dispatched.get(name, "")
            for name in ("issue", "mission", "title", "objective", "engine")
        }
        environ = job.environ
        return start_dispatched(
            site, Dispatch(job.run, environ["GITHUB_ACTOR"], environ["GITHUB_SHA"], **given)
        )
    event = job.event
    if (thread := event.get("issue") or event.get("pull_request")) is None:
        return None
    if "issue" in event and "pull_request" not in thread:
        return int(thread["number"])
    number = mission_of(site.repository.pull(thread["number"]).head_ref)
    return number if number and site.store(number).exists() else None
