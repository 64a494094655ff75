"""The files beside `kb/` that GitHub shows to someone who opens the branch."""

from limina.core import budget
from limina.core.views.headline import headline
from limina.core.views.inert import inline
from limina.kb.reader import Kb


def branch_files(kb: Kb) -> dict[str, bytes]:
    lines = [
        f"# {inline(kb.mission.title)}",
        f"**{kb.state.status}** · {inline(headline(kb) or '')}",
        f"Next: {inline(kb.active.next_step)}",
        f"Spent: {inline(budget.summary(kb.state))}",
        "Start at the [dashboard](kb/DASHBOARD.md).",
    ]
    return {"README.md": "\n\n".join(lines).encode() + b"\n"}
