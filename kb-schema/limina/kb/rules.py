"""The evidence rules. Every write is checked against them, and `kb validate` checks a whole kb."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator

from limina.kb import layout
from limina.kb.errors import LiminaError, Refused
from limina.kb.figures import figures_of, render_figures, stated
from limina.kb.links import CHALLENGE, STATE
from limina.kb.measurement import Measurement
from limina.kb.note_files import identify_path
from limina.kb.notes import Experiment, Finding, Guidance, Hypothesis, Note
from limina.kb.reader import Kb
from limina.kb.verdict import decide

Lookup = Callable[[str], Note | None]
NOT_RECOMPUTED = "its verdict cannot be recomputed"
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
# What was claimed before a result was known, or said by a person, is never reworded.
_FROZEN_SECTIONS: dict[type[Note], tuple[str, ...]] = {
    Hypothesis: ("Statement", "Test Plan"),
    Experiment: ("Setup", "Expected Outcome"),
    Finding: ("Finding", "Evidence"),
    Guidance: ("Message",),
}


def chain_problems(note: Note, find: Lookup) -> Iterator[str]:
    """What is wrong with a note's place in the chain hypothesis, experiment, finding."""
    for name in note.parents:
        if (parent := find(name)) is None:
            yield f"it depends on `{name}`, which does not exist. Name an existing note."
        elif name not in note.links or note.id not in parent.links:
            yield f"{note.id} and {name} must each list the other under `## Links`, as `[[{name}]]`."
    if isinstance(note, Experiment) and not isinstance(find(note.hypothesis), Hypothesis | None):
        yield f"an experiment needs a hypothesis, and {note.hypothesis} is not one."
    if isinstance(note, Finding) and (experiment := find(note.experiment)) is not None:
        if not isinstance(experiment, Experiment) or not experiment.finished:
            yield f"a finding needs a finished `experiment`, and {note.experiment} is not one. Finish it."
        elif note.hypothesis != experiment.hypothesis:
            yield f"`hypothesis` must be {experiment.hypothesis}, the one that {experiment.id} tested."
        elif stated(note) != stated(experiment):
            yield f"its figures differ from those of {experiment.id}. Restore them from git."
        elif note.verdict and note.sections.get("Evidence") != render_figures(note):
            yield "`## Evidence` differs from the referee's figures. Restore it from git."


def record_problems(experiment: Experiment, kb: Kb) -> Iterator[str]:
    if experiment.has_evidence:
        try:
            yield from departures(experiment, kb.measurement(experiment.id), kb.patch(experiment.id))
        except LiminaError as error:
            yield f"{NOT_RECOMPUTED}: {error}"


def departures(experiment: Experiment, measurement: Measurement, patch: bytes) -> Iterator[str]:
    """Where a refereed experiment's note departs from its samples and its patch."""
    decision = decide(measurement)
    if hashlib.sha256(patch).hexdigest() != experiment.patch_sha256:
        yield f"{layout.patch_path(experiment.id)} is not the patch that was registered."
    if not experiment.finished and experiment.verdict is None:
        return
    if decision is None:
        yield "its samples do not reach a verdict."
        return
    for key, value in figures_of(measurement, decision).items():
        if key != "reason" and getattr(experiment, key) != value:
            yield f"`{key}` is {getattr(experiment, key)}, but the samples give {value}."
            return
    # Only the reason's numbers are compared, so that a later version may word it otherwise.
    reworded = experiment.reason != decision.reason
    if reworded and not set(_NUMBER.findall(experiment.reason or "")) <= set(
        _NUMBER.findall(decision.reason)
    ):
        yield f"`reason` has a number that the samples do not give. They say: {decision.reason}"
    if experiment.sections.get("Results") != render_figures(experiment):
        yield "`## Results` differs from the referee's figures. Restore it from git."


def check_changes(before: Kb, after: Kb, paths: Iterable[str]) -> None:
    """Refuse a write that breaks a rule. Only the changed `paths` are read."""
    for path in paths:
        if problem := next(_change_problems(before, after, path), None):
            raise Refused(f"{path}: {problem}")


def _change_problems(before: Kb, after: Kb, path: str) -> Iterator[str]:
    old = before.files.read(path)
    if identify_path(path):
        note = after.parse(after.data(path), path)
        if old is not None:
            yield from _rewrites(before.parse(old, path), note)
        yield from chain_problems(note, after.find)
        if isinstance(note, Experiment):
            yield from record_problems(note, after)
    elif old is None or old == after.files.read(path):
        return
    elif path == CHALLENGE and before.files.read(STATE) and before.state.lineage:
        if after.state.approved_proposal == before.state.approved_proposal:
            yield "the mission is frozen, because work has begun."
    elif path.startswith("log/") and not after.data(path).startswith(old):
        yield "the log only grows."
    elif path.startswith("research/data/E") and path.endswith("/measurement.json"):
        experiment = before.note(path.split("/")[2], Experiment)
        if (
            experiment.finished
            or before.measurement(experiment.id).plan != after.measurement(experiment.id).plan
        ):
            yield "a registered plan, and the samples of a finished experiment, never change."


def _rewrites(old: Note, new: Note) -> Iterator[str]:
    for heading in _FROZEN_SECTIONS.get(type(old), ()):
        if old.sections.get(heading) != new.sections.get(heading):
            yield f"`## {heading}` never changes once it is recorded."
    if not new.sections.get("Observations", "").startswith(old.sections.get("Observations", "")):
        yield "observations only grow: add a new one instead."
    if (
        isinstance(old, Experiment)
        and isinstance(new, Experiment)
        and old.finished
        and stated(old) != stated(new)
    ):
        yield f"{old.id} is already decided."
