"""An experiment's record: registered before anything runs, then decided from its samples alone."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from limina.core import budget
from limina.core.lifecycle import require_running
from limina.core.store.transaction import Result, Transaction
from limina.kb import layout
from limina.kb.caveats import caveats_of
from limina.kb.document import render_frontmatter
from limina.kb.errors import BadInput, Refused
from limina.kb.figures import figures_of, render_figures
from limina.kb.lineage import Lineage, Win
from limina.kb.links import relative
from limina.kb.measurement import Measurement, Plan, Probe, Trees, Verdict
from limina.kb.notes import Experiment, Hypothesis
from limina.kb.planning import champion_values, duel_key, plan_experiment, plan_probe
from limina.kb.reader import Kb
from limina.kb.sealing import record_digest
from limina.kb.standing import standing_from
from limina.kb.state import State
from limina.kb.text import checked_title, escape, fenced
from limina.kb.verdict import decide, used_holdout


class Stale(Refused):
    """The record has moved on since this was measured."""


class BeingMeasured(Refused):
    def __init__(self, experiment: str) -> None:
        super().__init__(f"That very change is being measured as {experiment}. Call `wait`.")
        self.experiment = experiment


def lineage_of(state: State) -> Lineage:
    if state.lineage is None:
        raise Refused(f"Mission {state.mission} has no baseline yet. Start or resume it first.")
    return state.lineage


def holdout_attempts_left(kb: Kb) -> float:
    holdout = kb.mission.settings.holdout
    return holdout.attempts - kb.state.holdout_used if holdout else math.inf


def require_room_for_experiment(kb: Kb, at_once: int = 1) -> None:
    require_running(state := kb.state)
    # Each duel under way may need one of the holdout's attempts.
    if len(state.measuring) >= max(min(at_once, holdout_attempts_left(kb)), 1):
        raise Refused(f"{state.measuring[0]} is still being measured. Call `wait` for it first.")
    if state.chores.champion_is_outdated:
        raise Refused("A review has changed the champion, which is being rebuilt. End your turn.")
    if reason := budget.exhausted(state, state.spent(), "experiments", "hours"):
        raise Refused(reason)


@dataclass(frozen=True)
class Register:
    """`patch` turns the tree `champion` into `candidate`. `invalid` is why it may not be measured.

    With `again`, a new champion made it necessary, so it is not refused for the agent's limits, and
    `may_use_holdout` settles that. `at_once` is how many experiments may be measured side by side.
    """

    hypotheses: tuple[str, ...]
    title: str
    champion: str
    candidate: str
    patch: bytes
    invalid: str | None = None
    quick: bool = False
    probe: Probe | None = None
    again: bool = False
    may_use_holdout: bool = True
    at_once: int = 1

    def apply(self, kb: Transaction) -> Result:
        if not self.again:
            require_room_for_experiment(kb, self.at_once)
        state, lineage = kb.state, lineage_of(kb.state)
        if not self.hypotheses:
            raise BadInput("An experiment needs a hypothesis. Register one with `hypothesize`.")
        tested = list(dict.fromkeys(kb.note(name, Hypothesis).id for name in self.hypotheses))
        if self.champion != lineage.champion_tree:
            raise Refused("That change is stale: the champion has moved since it was taken. Submit it again.")
        measurement = self._plan(kb, lineage)
        note = Experiment(
            title=checked_title(self.title),
            created=kb.now.date(),
            status="RUNNING",
            hypothesis=tested[0],
            also_tests=tested[1:],
            kind=measurement.plan.kind,
            base=lineage.base,
            stands_on=lineage.patches,
            patch_sha256=hashlib.sha256(self.patch).hexdigest(),
            caveats=caveats_of(state),
        )
        kb.add(note)
        note.sections |= _plan_sections(note, measurement.plan, bool(self.patch))
        kb.save(note)
        kb.write(layout.measurement_path(note.id), measurement)
        kb.write(layout.patch_path(note.id), self.patch)
        if measurement.plan.kind == "duel" and not measurement.invalid:
            kb.write(layout.duel_path(duel_key(measurement.plan)), note.id)
        _set_status(kb, tested, "TESTING", replacing=("PROPOSED",))
        state.measuring.append(note.id)
        state.spend.experiments += not self.again
        kb.emit("registered", f"{note.id} {note.title} (tests {', '.join(tested)})", note.id)
        return {"id": note.id}

    def _plan(self, kb: Transaction, lineage: Lineage) -> Measurement:
        state, settings = kb.state, kb.mission.settings
        trees = Trees(
            baseline=lineage.baseline_tree,
            base=lineage.base_tree,
            champion=self.champion,
            candidate=self.candidate,
        )

        def planned(earlier: Measurement | None) -> Measurement:
            return plan_experiment(
                settings,
                trees,
                candidate_number=state.candidates + 1,
                quick=self.quick,
                recent=state.recent,
                holdout_allowed=self.may_use_holdout if self.again else holdout_attempts_left(kb) > 0,
                timing=state.timing,
                earlier=earlier,
            )

        measurement = plan_probe(settings, trees, self.probe) if self.probe else planned(None)
        if invalid := self.invalid or (measurement.plan.kind == "duel" and _rejection(kb, self.patch)):
            return measurement.model_copy(update={"invalid": invalid})
        if measurement.plan.kind == "duel":
            if earlier := kb.files.read(layout.duel_path(duel_key(measurement.plan))):
                if earlier.decode() in state.measuring:
                    raise BeingMeasured(earlier.decode())
                measurement = planned(kb.measurement(earlier.decode()))
            assert measurement.plan.rule
            state.candidates = max(state.candidates, measurement.plan.rule.candidate_number)
        return measurement


def _rejection(kb: Kb, patch: bytes) -> str | None:
    for win in (win for win in kb.state.wins if win.rejected_by):
        if patch in (kb.data(win.patch), *map(kb.patch, win.experiments)):
            return f"{win.rejected_by} rejected this very change, as {win.name}. Try something else."
    return None


def _plan_sections(note: Experiment, plan: Plan, has_patch: bool) -> dict[str, str]:
    files = {"every sample": layout.measurement_path(note.id)}
    files |= {"the patch": layout.patch_path(note.id)} if has_patch else {}
    links = " and ".join(f"[{name}]({relative(note.path, path)})" for name, path in files.items())
    commands = plan.probe or plan.evaluator
    setup = f"Measured by the referee on commit `{note.base}`. See {links}."
    setup += "".join(f" **{caveat.capitalize()}.**" for caveat in note.caveats)
    setup += (
        f"\n\n{fenced(render_frontmatter(commands.model_dump(mode='json', exclude_defaults=True)), 'yaml')}"
    )
    expected = "The runs are recorded as evidence. They cannot win."
    if plan.kind == "duel" and (rule := plan.rule):
        terms = [f"it wins a duel with the champion to {rule.goal}"]
        terms += [f"by more than {rule.min_gain}"] if rule.min_gain else []
        terms += [f"keeping {guard}" for guard in rule.keep]
        terms += ["and passes the holdout"] if plan.evaluator.holdout else []
        expected = f"- Confirm if: {escape(', '.join(terms))}.\n- Reject if: the duel shows no gain."
    return {"Setup": setup, "Expected Outcome": expected}


@dataclass(frozen=True)
class RecordSamples:
    """Keep the samples so far. Once they reach a verdict, that verdict is recorded: nobody supplies one."""

    experiment: str
    measurement: Measurement
    logs: Mapping[str, str] = field(default_factory=dict)

    def apply(self, kb: Transaction) -> Result:
        state, note = kb.state, kb.note(self.experiment, Experiment)
        if note.finished:
            raise Stale(f"That decision is stale: {note.id} is already {note.verdict}.")
        state.holdout_used += used_holdout(self.measurement) and not used_holdout(kb.measurement(note.id))
        kb.write(layout.measurement_path(note.id), self.measurement)
        for name, text in self.logs.items():
            kb.write(f"{layout.data_folder(note.id)}/{name}", text)
        if (decision := decide(self.measurement)) is None:
            return {"id": note.id}

        current = self.measurement.plan.trees.champion == lineage_of(state).champion_tree
        if decision.verdict == Verdict.WIN and not current:
            raise Stale(f"That decision is stale: {note.id} beat a champion that has since been replaced.")
        note = note.model_copy(update=figures_of(self.measurement, decision))
        note.status = "FAILED" if decision.verdict == Verdict.INVALID else "COMPLETED"
        note.samples_sha256 = record_digest(kb.data(layout.measurement_path(note.id)))
        note.sections["Results"] = render_figures(note)
        kb.save(note)
        state.measuring.remove(note.id)
        kb.emit("verdict", f"{note.id} {decision.verdict}: {decision.reason}", note.id)
        if current and note.kind == "duel":
            state.recent = champion_values(self.measurement)
        if decision.verdict == Verdict.WIN:
            _set_status(kb, note.parents, "CONFIRMED", replacing=("TESTING", "REJECTED"))
            _crown(kb, note, self.measurement.plan.trees.candidate)
        elif decision.verdict == Verdict.NO_GAIN:
            _set_status(kb, note.parents, "REJECTED", replacing=("TESTING",))
        return {"id": note.id, "verdict": decision.verdict.value}


def _set_status(kb: Transaction, hypotheses: list[str], status: str, replacing: tuple[str, ...]) -> None:
    for note in (kb.note(name, Hypothesis) for name in hypotheses):
        if note.status in replacing:
            kb.save(note.model_copy(update={"status": status}))


def _crown(kb: Transaction, note: Experiment, tree: str) -> None:
    assert note.candidate is not None
    lineage, chores = lineage_of(kb.state), kb.state.chores
    win = Win(experiment=note.id, value=note.candidate)
    lineage.champion_tree, lineage.patches, lineage.unconfirmed = tree, [*lineage.patches, win.patch], False
    if chores.attempt == note.id:
        chores.attempt = None
        if earlier := kb.state.win_of(chores.again.pop(0)):
            kb.state.wins.remove(earlier)
            win.finding, win.earlier = earlier.finding, earlier.experiments
    kb.state.wins.append(win)
    source = layout.measurement_path(note.id)
    kb.state.standing = standing_from(kb, source, kb.mission.settings) or kb.state.standing
