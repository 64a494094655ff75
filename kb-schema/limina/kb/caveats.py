"""What must be said beside a result that was measured with less than the usual protection."""

from limina.kb.settings import EngineName
from limina.kb.state import State

NOT_ISOLATED, NOT_SANDBOXED = "agent not isolated", "not sandboxed"


def caveats_of(state: State) -> list[str]:
    return [NOT_ISOLATED] * (state.engine == EngineName.EXTERNAL) + [NOT_SANDBOXED] * state.unsandboxed
