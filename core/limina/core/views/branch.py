"""The files beside `kb/` that GitHub shows to someone who opens the branch."""

from limina.core.views.inert import inline
from limina.core.views.markdown import Links
from limina.core.views.status import status_view
from limina.kb.errors import LiminaError
from limina.kb.reader import Kb


def branch_files(kb: Kb) -> dict[str, bytes]:
    try:
        status = status_view(kb, Links(kb.state.mission))
    except LiminaError as error:
        # Every transaction comes through here, and a damaged note must not block a `stop`.
        status = f"The status cannot be shown. {inline(str(error))}"
    return {"README.md": f"# {inline(kb.mission.title)}\n\n{status}\n".encode()}
