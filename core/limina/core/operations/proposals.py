"""From one sentence to a measured mission: the agent proposes settings, and a person approves them."""

from dataclasses import dataclass

from limina.core.lifecycle import require_running
from limina.core.operations.baseline import adopt_preflight
from limina.core.operations.control import wait_for
from limina.core.operations.missions import status_of
from limina.core.store.transaction import Result, Transaction
from limina.kb import layout
from limina.kb.errors import Refused
from limina.kb.lineage import Lineage
from limina.kb.links import CHALLENGE
from limina.kb.mission import Mission, parse_challenge
from limina.kb.reader import Kb
from limina.kb.state import Proposal


def require_open_to_proposals(kb: Kb) -> None:
    require_running(kb.state)
    if goal := kb.mission.settings.goal:
        raise Refused(
            f"This mission's settings are frozen, with the goal `{goal}`. Ask the team if they are wrong."
        )


@dataclass(frozen=True)
class Propose:
    """`mission` and `patch` are exactly what approval will freeze."""

    mission: Mission
    patch: bytes
    proposal: Proposal

    def apply(self, kb: Transaction) -> Result:
        require_open_to_proposals(kb)
        if not self.proposal.preflight.ok:
            raise Refused("A proposal must pass its preflight.")
        number = kb.state.proposal = _count(kb) + 1
        kb.write(layout.proposal_path(number, "MISSION.md"), self.mission.render())
        kb.write(layout.proposal_path(number, "evaluator.patch"), self.patch)
        kb.write(layout.proposal_path(number, "proposal.json"), self.proposal)
        wait_for(kb, "approval", f"Proposal {number}, to {self.mission.settings.goal}, needs approval.")
        return status_of(kb) | {"proposal": number}


def _count(kb: Kb) -> int:
    return len(kb.files.names(layout.PROPOSALS))


def withdraw(kb: Transaction, number: int, guidance: str) -> None:
    """It was made before that guidance, so an approval that comes later must not freeze it."""
    kb.state.proposal = None
    kb.emit("withdrawn", f"Proposal {number} is withdrawn, since {guidance} came instead of an approval.")
    kb.set_active(next_step=f"Proposal {number} is withdrawn. Take up {guidance}, and propose again.")


def last_withdrawn(kb: Kb) -> int:
    """The latest proposal's number if it is neither open nor approved, and otherwise 0."""
    return 0 if kb.state.proposal or kb.state.approved_proposal else _count(kb)


def approve(kb: Transaction, number: int) -> None:
    assert kb.state.lineage
    proposal = kb.record(layout.proposal_path(number, "proposal.json"), Proposal)
    text, patch = (
        kb.text(layout.proposal_path(number, "MISSION.md")),
        layout.proposal_path(number, "evaluator.patch"),
    )
    kb.write(CHALLENGE, text)
    kb.mission = parse_challenge(text)
    base, trees = (
        kb.state.lineage.base,
        dict.fromkeys(("baseline_tree", "base_tree", "champion_tree"), proposal.tree),
    )
    kb.state.lineage = Lineage(baseline=base, base=base, patches=[patch], **trees)
    kb.state.proposal, kb.state.approved_proposal = None, number
    kb.emit("approved", f"{kb.actor} approved proposal {number}. Its settings and evaluator are frozen.")
    adopt_preflight(kb, proposal.preflight)
