"""An Actions job as the place where a run happens."""

from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from pathlib import Path

from limina.action.job.inputs import Job
from limina.action.job.listed import listed_secrets, usable_time
from limina.core.code import Code
from limina.core.github.location import WORKFLOW_PATH
from limina.core.github.pulls.branch import fetch_commit
from limina.core.github.sync.live import LiveSync
from limina.core.github.sync.mission import MissionSync
from limina.core.redaction import Redactor
from limina.core.resources import state_directory, variables_from
from limina.core.store.store import Store
from limina.kb.leases import Holder
from limina.kb.state import State
from limina.kb.text import decode


class JobHost:
    def __init__(self, job: Job, sync: MissionSync, live: LiveSync) -> None:
        self._job, self._site, self._live = job, sync.site, live

    @property
    def code(self) -> Code:
        return self._site.code

    @property
    def redactor(self) -> Redactor:
        return self._site.redactor

    @property
    def private_paths(self) -> list[Path]:
        # The runner's temporary folder holds the event, the steps' scripts and a checkout's credentials.
        folders = (self._job.environ.get(name) for name in ("GITHUB_WORKSPACE", "RUNNER_TEMP"))
        return [self._site.cache, state_directory(self._job.environ), *map(Path, filter(None, folders))]

    def missions(self) -> list[int]:
        return self._site.missions()

    def store(self, mission: int) -> Store:
        return self._site.store(mission)

    def head(self) -> str:
        return self.code.commit_of("HEAD")

    def resources(self) -> tuple[Mapping[str, str], Mapping[str, str]]:
        return variables_from(self._job.environ), self._secrets

    def holder(self) -> Holder:
        return self._job.holder

    def is_alive(self, holder: Holder) -> bool:
        return self._site.is_alive(holder)

    def intake(self, mission: int) -> None:
        self._live.intake()

    def publish(self, mission: int, epoch: int, *, final: bool) -> None:
        self._live.publish(epoch, final=final)

    def deadline(self) -> datetime:
        """When to hand over."""
        return self.began + min(self._job.working_time, usable_time(self._workflow, self._job.name))

    def fetch_commits(self, state: State) -> None:
        """Those that the mission stands on, since the default branch may have been rewritten."""
        for commit in (state.lineage.baseline, state.lineage.base) if state.lineage else ():
            fetch_commit(self.code, self._site.repository.remote, commit)

    @cached_property
    def began(self) -> datetime:
        """GitHub's clock for the job includes the team's own set-up steps."""
        job, now = self._job, self._site.clock()
        return min(self._site.repository.job_start(job.run, int(job.holder.start)) or now, now)

    @cached_property
    def _workflow(self) -> str:
        file = self._site.repository.read_file(WORKFLOW_PATH, self._job.environ["GITHUB_SHA"])
        return decode(file.content, WORKFLOW_PATH) if file else ""

    @cached_property
    def _secrets(self) -> dict[str, str]:
        """The environment cannot tell a listed secret from the runner's own variables. The workflow can."""
        environ = self._job.environ
        return {name: environ[name] for name in listed_secrets(self._workflow) if environ.get(name)}
