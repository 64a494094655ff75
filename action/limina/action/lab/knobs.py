"""The `tune` tool: look for better values of the knobs, and leave the best in the workspace."""

from limina.action.lab.experiments import AGENT, Experiments
from limina.action.lab.lab import Listener
from limina.action.tuning.knob_files import read_values, write_values
from limina.action.tuning.search import Values, tune
from limina.core.operations.experiments import lineage_of, require_room_for_experiment
from limina.core.operations.research import RecordTuning
from limina.core.store.transaction import Result
from limina.kb.errors import Refused
from limina.kb.globs import matcher
from limina.kb.notes import Hypothesis
from limina.kb.planning import evaluator_of
from limina.kb.settings import Knobs


def tune_knobs(experiments: Experiments, hypothesis: str, knobs: Knobs, trials: int) -> Result:
    lab, workspace, kb = experiments.lab, experiments.workspace, experiments.lab.scribe.kb
    settings, lineage = kb.mission.settings, lineage_of(kb.state)
    require_room_for_experiment(kb, experiments.at_once)
    champion = experiments.catch_up()
    hypothesis, knobs, goal = kb.note(hypothesis, Hypothesis).id, knobs or settings.knobs, settings.goal
    if goal is None or not any(knobs.values()):
        raise Refused(
            'Tuning needs a goal and knobs, such as {"config.toml": {"k1": {"min": 0.5, "max": 2.5}}}.'
        )
    if locked := [name for name in knobs if not matcher(settings.editable_paths)(name)]:
        raise Refused(f"`{locked[0]}` is not editable, so its knobs cannot be tuned.")
    texts = {name: workspace.read(name) for name in knobs}
    current = {name: read_values(name, texts[name], keys) for name, keys in knobs.items()}
    listener = Listener(lab)
    scores: list[float | None] = []

    def put(values: Values) -> None:
        for name, chosen in values.items():
            workspace.write(name, write_values(name, texts[name], chosen))

    def evaluate(values: Values, seed: int) -> float | None:
        put(values)
        changes = workspace.changes(champion, settings.editable_paths)
        if changes.invalid:
            raise Refused(changes.invalid)
        sample = lab.equipment.referee.trial(
            evaluator_of(settings), goal, lineage.base_tree, changes.tree, seed, listener
        )
        if sample.error and not scores and not lab.halted.is_set():
            raise Refused(
                f"The workspace fails with its present values, so it cannot be tuned. {sample.error}"
            )
        scores.append(score := None if sample.error else sample.metrics[goal.metric])
        listener.progress(
            f"Tuning, run {len(scores)}: {goal.metric} {'failed' if score is None else f'{score:.4g}'}"
        )
        return score

    best = current
    try:
        with lab.quiet.agent_waiting() as woken:
            found = tune(
                knobs,
                goal,
                current,
                trials,
                evaluate,
                lambda: woken() or lab.halted.is_set() or bool(lab.out_of_time()),
            )
        best = found.best
    finally:
        put(best)
    runs = [{"values": trial.values, "seed": trial.seed, "score": trial.score} for trial in found.trials]
    lab.scribe.do(RecordTuning(hypothesis, best, runs), AGENT)
    changed = best != current
    advice = (
        "They are in the workspace; only `experiment` can confirm them."
        if changed
        else "None beat the present ones."
    )
    return {
        "best": best,
        "score": found.score,
        "before": found.current_score,
        "changed": changed,
        "runs": len(runs),
        "next": advice,
    }
