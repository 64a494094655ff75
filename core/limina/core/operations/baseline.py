"""The beginning of work: the baseline is fixed, and the mission is frozen."""

from dataclasses import dataclass

from limina.core.store.transaction import Result, Transaction
from limina.kb import layout
from limina.kb.errors import Refused
from limina.kb.lineage import Lineage
from limina.kb.measurement import Preflight
from limina.kb.mission import Mission
from limina.kb.standing import standing_from
from limina.kb.text import number


@dataclass(frozen=True)
class Begin:
    """`mission` is the one that was preflighted. `start_tree` is a person's own working tree."""

    mission: Mission
    commit: str
    tree: str
    preflight: Preflight
    start_tree: str | None = None

    def apply(self, kb: Transaction) -> Result:
        if kb.state.lineage:
            raise Refused("The baseline is fixed already.")
        if kb.mission != self.mission:
            raise Refused("The mission was edited during its preflight. Resume it to start over.")
        trees = dict.fromkeys(("baseline_tree", "base_tree", "champion_tree"), self.tree)
        kb.state.lineage = Lineage(baseline=self.commit, base=self.commit, patches=[], **trees)
        kb.state.start_tree = self.start_tree
        adopt_preflight(kb, self.preflight)
        return {}


def adopt_preflight(kb: Transaction, preflight: Preflight) -> None:
    state, settings = kb.state, kb.mission.settings
    assert state.lineage
    kb.write(layout.PREFLIGHT, preflight)
    state.standing = standing_from(kb, layout.PREFLIGHT, settings)
    state.recent, state.timing = preflight.samples, preflight.timing
    value = (
        f": {settings.goal.metric} is {number(state.standing.baseline)}"
        if state.standing and settings.goal
        else ""
    )
    kb.emit("baseline", f"The baseline is commit {state.lineage.baseline[:10]}{value}.")
    for warning in preflight.warnings:
        kb.emit("warning", warning)
    first = "register a first hypothesis" if settings.goal else "propose how to measure it, or investigate"
    kb.set_active(next_step=f"Study the code, and {first}.")
