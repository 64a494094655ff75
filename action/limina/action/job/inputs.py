"""What a job is told: the Action's inputs, and the event that started it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from limina.kb.errors import BadInput
from limina.kb.explain import explain
from limina.kb.leases import Holder
from limina.kb.settings import Budget

# A job's token ends after a day, whatever the runner allows.
LONGEST_JOB_MINUTES = 23 * 60


@dataclass(frozen=True)
class Job:
    environ: Mapping[str, str] = field(repr=False)

    def input(self, name: str) -> str:
        return self.environ.get(f"LIMINA_INPUT_{name.upper().replace('-', '_')}", "").strip()

    @property
    def event_name(self) -> str:
        return self.environ["GITHUB_EVENT_NAME"]

    @property
    def event(self) -> dict[str, Any]:
        return dict(json.loads(Path(self.environ["GITHUB_EVENT_PATH"]).read_bytes()))

    @property
    def dispatched(self) -> dict[str, str]:
        """The inputs of `workflow_dispatch`."""
        return {name: str(value or "").strip() for name, value in (self.event.get("inputs") or {}).items()}

    @property
    def name(self) -> str:
        return self.environ.get("GITHUB_JOB", "work")

    @property
    def run(self) -> int:
        return int(self.environ["GITHUB_RUN_ID"])

    @property
    def holder(self) -> Holder:
        attempt = int(self.environ["GITHUB_RUN_ATTEMPT"])
        return Holder(kind="actions", place=self.environ["GITHUB_REPOSITORY"], id=self.run, start=attempt)

    @property
    def ceiling(self) -> Budget:
        given = {limit: value for limit in Budget.model_fields if (value := self.input(f"max-{limit}"))}
        try:
            return Budget.model_validate(given)
        except ValidationError as error:
            problem = explain(error, Budget)[0][1].removeprefix("`")
            raise BadInput(f"In the Limina workflow, `max-{problem}") from error

    @property
    def working_time(self) -> timedelta:
        minutes = self.input("hand-over-minutes")
        if not re.fullmatch(r"\d{1,4}(\.\d+)?", minutes) or not 0 < float(minutes) <= LONGEST_JOB_MINUTES:
            raise BadInput(
                f"In the Limina workflow, `hand-over-minutes` must be a number up to {LONGEST_JOB_MINUTES}."
            )
        return timedelta(minutes=float(minutes))

    @property
    def unsandboxed(self) -> bool:
        return self.input("unsandboxed").lower() == "true"
