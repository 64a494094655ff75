"""The files beside `kb/` that GitHub shows to someone who opens the branch."""

from limina.core.views.inert import inline
from limina.core.views.markdown import Links, paragraphs
from limina.core.views.status import status_view
from limina.kb.reader import Kb


def branch_files(kb: Kb) -> dict[str, bytes]:
    readme = paragraphs(f"# {inline(kb.mission.title)}", status_view(kb, Links(kb.state.mission)))
    return {"README.md": f"{readme}\n".encode()}
