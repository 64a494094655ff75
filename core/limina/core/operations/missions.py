"""Making a mission, and changing what it may spend."""

from dataclasses import dataclass

from pydantic import ValidationError

from limina.core import budget
from limina.core.lifecycle import move
from limina.core.store.transaction import Result, Transaction
from limina.kb.errors import BadInput, Refused
from limina.kb.explain import explain, suggestion
from limina.kb.fixed_notes import render_dashboard
from limina.kb.links import CHALLENGE, DASHBOARD, STATE
from limina.kb.mission import Mission, incoherences
from limina.kb.settings import Budget, EngineName
from limina.kb.state import Active, State, Status
from limina.kb.text import shorten


class MissionExists(Refused):
    pass


def status_of(kb: Transaction) -> Result:
    return {"mission": kb.state.mission, "status": kb.state.status.value}


def is_editable(state: State) -> bool:
    return not state.lineage and state.status in (
        Status.CREATED,
        Status.FAILED,
        Status.STOPPED,
        Status.PAUSED,
    )


def with_engine(mission: Mission, engine: str | None, name: str) -> Mission:
    """`name` is where the mission was read from."""
    if engine is None:
        return mission
    if engine not in list(EngineName):
        raise BadInput(f"There is no engine `{shorten(engine, 40)}`. {suggestion(engine, EngineName)}")
    settings = mission.settings.model_copy(update={"engine": EngineName(engine)})
    if problems := incoherences(settings):
        raise BadInput(f"{name}: {problems[0][1]}")
    return mission.model_copy(update={"settings": settings})


@dataclass(frozen=True)
class CreateMission:
    number: int
    mission: Mission

    def apply(self, kb: Transaction) -> Result:
        if kb.files.read(STATE) is not None:
            raise MissionExists(f"Mission {self.number} exists already.")
        kb.state = State(mission=self.number, created=kb.now, updated=kb.now, created_by=kb.actor)
        kb.active = Active(objective=self.mission.title, next_step="Start the mission.")
        kb.write(DASHBOARD, render_dashboard())
        _write_mission(kb, self.mission)
        kb.emit("created", f"Created the mission: {self.mission.title}")
        return status_of(kb)


@dataclass(frozen=True)
class EditMission:
    mission: Mission

    def apply(self, kb: Transaction) -> Result:
        state = kb.state
        if not is_editable(state):
            raise Refused(
                f"Mission {state.mission} is frozen, because work has begun. Steer it, or make a new one."
            )
        if self.mission.render() != kb.text(CHALLENGE):
            _write_mission(kb, self.mission)
            kb.emit("edited", "Edited the mission.")
        return status_of(kb)


def _write_mission(kb: Transaction, mission: Mission) -> None:
    kb.write(CHALLENGE, mission.render())
    kb.state.budget, kb.state.engine = mission.settings.budget, mission.settings.engine
    kb.set_active(objective=mission.title)


@dataclass(frozen=True)
class SetBudget:
    """`changes` are as people type them: `usd=50`."""

    changes: tuple[str, ...]

    def apply(self, kb: Transaction) -> Result:
        state = kb.state
        pairs = [change.partition("=") for change in self.changes]
        if not pairs or not all(key and value for key, _, value in pairs):
            raise BadInput("Write each limit as `name=value`, such as `usd=50 hours=12 experiments=200`.")
        changes = {key.lower(): value for key, _, value in pairs}
        try:
            state.budget = Budget.model_validate(state.budget.model_dump() | changes)
        except ValidationError as error:
            raise BadInput(explain(error, Budget)[0][1]) from error
        kb.emit("budget", f"Set the budget. Used so far: {budget.summary(state)}.")
        if state.waiting_for == "budget":
            move(kb, "wake", "The budget changed, so work goes on.")
        return status_of(kb) | {"budget": state.budget.model_dump()}
