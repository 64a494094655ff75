"""The record may have moved on after the last save. It has the last word."""

import hashlib

from limina.action.continuation.keeper import Saved
from limina.action.lab.experiments import AGENT
from limina.core.operations.experiments import lineage_of
from limina.kb.notes import Experiment, Guidance
from limina.kb.reader import Kb

RECENT_EVENTS = 500


def unfinished_edits(kb: Kb, saved: Saved | None) -> bytes:
    """The patch that the workspace last held. A duel takes the edits with it; other experiments keep them."""
    since = max(saved.seq if saved else 0, kb.state.seq - RECENT_EVENTS)
    registered = [e.subject or "" for e in kb.events(since) if (e.kind, e.actor) == ("registered", AGENT)]
    for name in reversed(registered):
        if kb.note(name, Experiment).kind == "duel":
            return b""
        if patch := kb.patch(name):
            return patch
    if saved is None or saved.tree == lineage_of(kb.state).champion_tree:
        return b""
    latest = next(kb.newest(Experiment), None)
    decided = latest.patch_sha256 if latest and latest.kind == "duel" and latest.finished else None
    return b"" if hashlib.sha256(saved.patch).hexdigest() == decided else saved.patch


def guidance_since(kb: Kb, saved: Saved) -> list[Guidance]:
    """What the agent had, in a part of the conversation that was not saved."""
    events = kb.events(max(saved.seq, kb.state.seq - RECENT_EVENTS))
    return [kb.note(event.subject or "", Guidance) for event in events if event.kind == "acknowledged"]
