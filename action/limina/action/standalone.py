"""Measuring outside any run, with nothing recorded: `limina preflight` and `limina verify`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from limina.action.lab.equipment import open_equipment, scratch_folder
from limina.action.lab.purse import Allowance
from limina.action.options import RunOptions
from limina.action.referee import Observer, Referee
from limina.core.champion import restore_experiment
from limina.core.project import Host
from limina.kb.errors import Refused
from limina.kb.measurement import Decision, Measurement, Plan, Preflight
from limina.kb.mission import Mission
from limina.kb.notes import Experiment, Finding, Note
from limina.kb.planning import follows
from limina.kb.reader import Kb
from limina.kb.rules import chain_problems, record_problems
from limina.kb.settings import EngineName
from limina.kb.verdict import decide, holds, plan_again


@dataclass(frozen=True)
class Verification:
    holds: bool
    recorded: Decision
    measured: Decision


def preflight(host: Host, mission: Mission, options: RunOptions) -> Preflight:
    tree = host.code.tree_of(host.head())
    # Like the tuner, this runs only a person's own code, so it can do without a sandbox.
    with _referee(host, mission, options, EngineName.TUNER) as referee:
        return referee.preflight(mission.settings, tree, _Reporter(options), reveal=True)


def experiment_to_verify(kb: Kb, name: str) -> Experiment:
    """The experiment behind `name`, once its record is known to agree with its samples."""
    note = kb.note(name, Note)
    if not isinstance(note, Experiment | Finding):
        raise Refused(f"{note.id} is a {note.type_name}. Name a finding or an experiment, such as F001.")
    experiment = kb.note(note.experiment, Experiment) if isinstance(note, Finding) else note
    if experiment.verdict is None:
        raise Refused(f"{experiment.id} has no verdict from the referee, so there is nothing to verify.")
    if problem := next(iter([*chain_problems(note, kb.find), *record_problems(experiment, kb)]), None):
        raise Refused(f"The record of {note.id} does not hold: {problem}")
    if not follows(kb.measurement(experiment.id).plan, kb.mission.settings):
        raise Refused(
            f"The record of {note.id} does not hold: its commands or its rule are not the mission's own."
        )
    if refusal := kb.measurement(experiment.id).invalid:
        raise Refused(f"{experiment.id} claims no result, so there is nothing to verify. {refusal}")
    return experiment


def verify(host: Host, kb: Kb, experiment: Experiment, options: RunOptions) -> Verification:
    original: Measurement = kb.measurement(experiment.id)
    _require_recorded_trees(experiment, original.plan, restore_experiment(host.code, kb, experiment))
    for revision, tree in original.plan.probe.at.items() if original.plan.probe else ():
        if host.code.git.resolve(f"{tree}^{{tree}}") is None:
            raise Refused(f"The revision `{revision}` is not in this clone. Run `git fetch --tags origin`.")
    with _referee(host, kb.mission, options, None) as referee:
        again = referee.measure(plan_again(original), _Reporter(options)).measurement
    recorded, measured = decide(original), decide(again)
    assert recorded and measured
    return Verification(holds(original, again), recorded, measured)


def _require_recorded_trees(experiment: Experiment, plan: Plan, trees: list[str]) -> None:
    """Against a weaker champion, or with another scorer, any change could be made to look like a gain."""
    if plan.trees.champion != trees[-1] or plan.trees.base not in trees:
        raise Refused(
            f"The record of {experiment.id} does not hold: it was not measured against the code that its "
            "commit and patches make."
        )


@contextmanager
def _referee(
    host: Host, mission: Mission, options: RunOptions, engine: EngineName | None
) -> Iterator[Referee]:
    meter = Allowance(mission.settings.budget)
    with (
        scratch_folder(host, options, "standalone") as scratch,
        open_equipment(host, mission, options, scratch, meter, engine) as equipment,
    ):
        if not equipment.sandbox.isolated:
            options.report("warning", "The commands run without a sandbox.")
        yield equipment.referee


class _Reporter(Observer):
    def __init__(self, options: RunOptions) -> None:
        super().__init__()
        self.cancel, self._report = options.stop, options.report

    def progress(self, text: str) -> None:
        self._report("progress", text)

    def blocked(self, hosts: Sequence[str]) -> None:
        self._report("blocked_host", f"The sandbox blocked {', '.join(hosts)}.")
