"""What a run sets up for its agent: a room with a workspace, and a keeper for what is private."""

from limina.action.continuation.keeper import Keeper
from limina.action.continuation.sealing import KEY_VARIABLE, state_secrets
from limina.action.credentials import PROVIDERS, SHORTEST_KEY
from limina.action.lab.equipment import credentials_for
from limina.action.lab.lab import Lab, Listener
from limina.action.options import RunOptions
from limina.action.sandbox.protocol import Room
from limina.action.workspace import ManagedWorkspace
from limina.core.operations.experiments import lineage_of
from limina.core.project import Host
from limina.kb.library import uploads_of
from limina.kb.planning import evaluator_of
from limina.kb.settings import EngineName


def furnish(lab: Lab, room: Room, tree: str) -> ManagedWorkspace:
    """Check `tree` out in `room`, without the hidden files."""
    kb = lab.scribe.kb
    (sources := room.home / "sources").mkdir(parents=True)
    for name, content in uploads_of(kb).items():
        (sources / name).write_bytes(content)
    return ManagedWorkspace.create(
        lab.code,
        room.checkout,
        base_commit=lineage_of(kb.state).base,
        champion_tree=tree,
        hidden=kb.mission.settings.hidden,
        redactor=lab.scribe.store.redactor,
    )


def make_workspace(lab: Lab, room: Room, *, set_up: bool) -> ManagedWorkspace:
    settings, lineage = lab.scribe.kb.mission.settings, lineage_of(lab.scribe.kb.state)
    workspace = furnish(lab, room, lineage.champion_tree)
    if set_up:
        with lab.quiet.agent_waiting():
            lab.equipment.referee.prepare_home(evaluator_of(settings), lineage.base_tree, room, Listener(lab))
        workspace.adopt_current()
    return workspace


def make_keeper(host: Host, lab: Lab, options: RunOptions, engine: EngineName) -> Keeper:
    environ = {**host.resources()[1], **options.environ}
    if len(chosen := environ.get(KEY_VARIABLE, "").strip()) >= SHORTEST_KEY:
        host.redactor.add(chosen)
    held = credentials_for(host, options).variables
    credentials = [held[name] for name in PROVIDERS[engine].key_variables if name in held]
    keys = state_secrets(environ, credentials, local=not lab.scribe.store.branch.is_remote)
    return Keeper(lab.scribe, keys, lab.equipment.scratch)
