"""Questions about a mission, answered as plain JSON values for the CLI and the tools."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

from limina.core import budget
from limina.core.store.branch import kb_branch
from limina.core.store.store import Store
from limina.kb import layout
from limina.kb.errors import BadInput
from limina.kb.figures import stated
from limina.kb.measurement import Verdict
from limina.kb.notes import NOT_REFEREED, Experiment, Finding, Guidance, Hypothesis, Note
from limina.kb.reader import Folder, Kb, walk

Json = dict[str, Any]
MAX_PATCH_SHOWN = 30_000


def status(kb: Kb, now: datetime) -> Json:
    state, goal, standing = kb.state, kb.mission.settings.goal, kb.state.standing
    spent = state.spent(now)
    return {
        "mission": state.mission,
        "title": kb.mission.title,
        "status": state.status.value,
        "outcome": state.outcome,
        "waiting_for": state.waiting_for,
        "wake_at": state.wake_at.isoformat() if state.wake_at else None,
        "engine": state.engine,
        "goal": str(goal) if goal else None,
        "baseline": standing.baseline if standing else None,
        "best": standing.best if standing else None,
        "gain": standing.gain if standing else None,
        "interval": standing.interval if standing else None,
        "wins": sum(win.fate != "rejected" for win in state.wins),
        "spend": {**budget.used(spent), "cost_sources": spent.usage.cost_sources},
        "budget": state.limits.model_dump(),
        "next_step": kb.active.next_step,
        "blocker": kb.active.blocker,
        "branch": kb_branch(state.mission),
    }


def describe(note: Note) -> Json:
    return {
        "id": note.id,
        "title": note.title,
        **note.model_dump(mode="json", exclude={"seal"}),
        "path": f"kb/{note.path}",
        "parents": note.parents,
        "links": [link for link in note.links if link[-1].isdigit()],
    }


def review(kb: Kb) -> Json:
    kinds: dict[str, type[Note]] = {
        "hypotheses": Hypothesis,
        "experiments": Experiment,
        "findings": Finding,
        "guidance": Guidance,
    }
    return {name: [describe(note) for note in kb.all(kind)] for name, kind in kinds.items()}


def artifact(kb: Kb, name: str) -> Json:
    """A note in full. An experiment comes with its patch and its logs, but never its raw samples."""
    note = kb.note(name, Note)
    text = "\n\n".join(
        f"## {heading}\n\n{body}" for heading, body in note.sections.items() if heading != "Links"
    )
    found = describe(note) | {"text": f"This note is {NOT_REFEREED}.\n\n" * note.imported + text}
    if isinstance(note, Experiment):
        patch = kb.patch(note.id).decode(errors="replace")
        cut = "\n[The rest of the patch is cut.]" * (len(patch) > MAX_PATCH_SHOWN)
        found |= {"patch": patch[:MAX_PATCH_SHOWN] + cut, "logs": logs(kb, note.id)}
    return found


def result_of(kb: Kb, experiment: str) -> Json:
    """What the agent learns of an experiment."""
    from limina.kb.verdict import decide

    note, standing = kb.note(experiment, Experiment), kb.state.standing
    result: Json = {"id": note.id, **stated(note)}
    if decision := decide(kb.measurement(note.id)) if note.finished else None:
        result |= decision.model_dump(mode="json", include={"guards", "revisions"}, exclude_defaults=True)
    if note.verdict in (Verdict.INVALID, Verdict.RECORDED) and (output := logs(kb, note.id)):
        result["logs"] = output
    if note.caveats:
        result["caveats"] = note.caveats
    if standing and kb.mission.settings.target:
        result["target_met"] = standing.target_met
    return result | {"experiments_left": max(kb.state.limits.experiments - kb.state.spend.experiments, 0)}


def logs(kb: Kb, experiment: str) -> dict[str, str]:
    folder = layout.data_folder(experiment)
    return {name: kb.text(f"{folder}/{name}") for name in kb.files.names(folder) if name.endswith(".log")}


def search(store: Store, query: str, limit: int = 10) -> list[Json]:
    from limina.core.search import ask_index

    return [asdict(hit) for hit in ask_index(store, lambda index: index.search(query, limit, remarks=True))]


def export(store: Store, directory: Path) -> int:
    """Write `directory/kb`, and return how many files it has."""
    store.read()
    files = store.snapshot().files("kb")
    for path in (f"kb/{name}" for name in walk(Folder(directory / "kb"))):
        if not (directory / path).is_dir() and not _is_replaceable(store, directory / path, files.get(path)):
            raise BadInput(
                f"{directory / path} holds changes that are not in the mission. Export to another folder."
            )
    for folder in {path.rpartition("/")[0] for path in files}:
        (directory / folder).mkdir(parents=True, exist_ok=True)
    for path, data in files.items():
        (directory / path).write_bytes(data)
    return len(files)


def _is_replaceable(store: Store, file: Path, new: bytes | None) -> bool:
    """An earlier export is, since git still has it. A person's own edit is not."""
    if new is None or (present := file.read_bytes()) == new:
        return new is not None
    store.branch.fetch_history()
    return (
        store.branch.objects.resolve(store.branch.git.text("hash-object", "--stdin", stdin=present))
        is not None
    )
