"""The `propose` tool: preflight the agent's settings and evaluator, and put them to the team."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from limina.action.lab.experiments import AGENT, Experiments
from limina.action.lab.lab import Listener
from limina.action.workspace.rules import quoted
from limina.core.operations.proposals import Propose, require_open_to_proposals
from limina.core.store.transaction import Result
from limina.kb.document import render_frontmatter
from limina.kb.errors import BadInput, Refused
from limina.kb.globs import matcher
from limina.kb.mission import parse_settings, written
from limina.kb.settings import Settings
from limina.kb.state import Proposal
from limina.kb.text import checked_text
from limina.kb.yaml_values import YamlError, read_values

# These grant something, and the preflight would use it before anyone approved.
_THE_TEAMS = ("engine", "model", "secrets", "network", "runs-on", "runs_on", "parallel", "budget", "price")


def propose(experiments: Experiments, proposed: Mapping[str, Any], text: str, *, trial: bool) -> Result:
    lab, kb = experiments.lab, experiments.lab.scribe.kb
    require_open_to_proposals(kb)
    text = checked_text(text, "`text`")
    if reserved := [key for key in proposed if key in _THE_TEAMS]:
        raise Refused(f"Only the team sets `{reserved[0]}`. Leave it out, and ask them if you need it.")
    if kb.mission.settings.hidden:
        raise Refused("A proposed command could read the hidden files, so only the team can set this goal.")
    try:
        settings = parse_settings(
            read_values(render_frontmatter(written(kb.mission.settings) | dict(proposed))), "settings"
        )
    except YamlError as error:
        raise BadInput(f"`settings`: {error}.") from error
    if settings.goal is None:
        raise BadInput("`settings` needs a `goal`, such as `minimize seconds`.")
    changes = experiments.all_changes()
    if changes.invalid:
        raise Refused(changes.invalid)
    with lab.quiet.agent_waiting():
        preflight = lab.equipment.referee.preflight(settings, changes.tree, Listener(lab), reveal=True)
    cautions = _cautions(settings, changes.paths)
    preflight = preflight.model_copy(update={"warnings": [*cautions, *preflight.warnings]})
    result = preflight.model_dump(mode="json")
    if not preflight.ok:
        return result | {"next": "Nothing was put to the team. Fix the problems, and propose again."}
    if trial:
        return result | {"next": "Nothing was put to the team. Mend what you can, then leave `trial` out."}
    mission = kb.mission.model_copy(update={"settings": settings})
    operation = Propose(mission, changes.patch, Proposal(tree=changes.tree, text=text, preflight=preflight))
    return result | lab.scribe.do(operation, AGENT) | {"next": "The team decides now. End your turn."}


def _cautions(settings: Settings, changed: Sequence[str]) -> Iterator[str]:
    """What a person should know because the one who is measured wrote the measure."""
    if path := next(filter(matcher(settings.editable_paths), changed), None):
        yield (
            f"The proposal itself changes {quoted(path)}, which is editable. Gains will count from that "
            "version, so check that it is no worse than yours."
        )
    if settings.hidden:
        yield "The agent could read the `hidden` files before it proposed this, so it may know them."
