"""Measuring jobs are runs of the same workflow, so they get the team's services and set-up steps."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from limina.action.continuation.sealing import KEY_VARIABLE
from limina.action.credentials import PROVIDERS
from limina.core.board import Hire
from limina.core.github.errors import Uncertain
from limina.core.github.location import WORKFLOW
from limina.core.github.models import WorkflowRun
from limina.core.github.site import Site
from limina.kb.settings import Settings

_TITLE = re.compile(r"Mission \d+, measuring job (\d{1,9})")
_CLOCK_SKEW = timedelta(minutes=10)


def measuring_job(title: str) -> int | None:
    return int(found[1]) if (found := _TITLE.fullmatch(title)) else None


def withheld(settings: Settings) -> list[str]:
    """The keys that a measuring job must not get: all but those of a provider that the evaluator calls."""
    named = {name.upper() for name in settings.secrets}
    unused = (each for each in PROVIDERS.values() if named.isdisjoint(each.key_variables))
    return [KEY_VARIABLE, *(name for provider in unused for name in provider.key_variables)]


class ActionsRecruiter:
    def __init__(self, site: Site, mission: int) -> None:
        self._repository, self._store = site.repository, site.store(mission)
        self._runs: dict[str, int] = {}

    def ask_for(self, job: int) -> None:
        settings = self._store.read().mission.settings
        inputs = {
            "issue": str(self._store.mission),
            "job": self._title(job),
            "runs-on": json.dumps(settings.runs_on),
            "withhold": " ".join(withheld(settings)),
        }
        with suppress(Uncertain):  # The roll call finds out.
            if run := self._repository.dispatch(WORKFLOW, self._repository.info().default_branch, inputs):
                self._runs[self._title(job)] = run

    def endings(self, jobs: Sequence[Hire]) -> dict[int, str | None]:
        runs = {job.number: run for job in jobs if (run := self._run_of(job))}
        return {
            number: f"Actions run {run.id} ended early ({run.conclusion})" if run.completed else None
            for number, run in runs.items()
        }

    def _run_of(self, job: Hire) -> WorkflowRun | None:
        """Asking for one run is free until it changes. A list of them is large, and always changing."""
        if lease := self._store.read().state.lease_of(job.number):
            return self._repository.run(lease.holder.id, int(lease.holder.start))
        if (title := self._title(job.number)) not in self._runs:
            listed = self._repository.dispatched_runs(WORKFLOW, job.at - _CLOCK_SKEW)
            self._runs |= {run.title: run.id for run in listed if measuring_job(run.title)}
        return self._repository.run(self._runs[title]) if title in self._runs else None

    def _title(self, job: int) -> str:
        return f"Mission {self._store.mission}, measuring job {job}"
