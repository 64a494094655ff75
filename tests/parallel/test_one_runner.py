"""What one runner does with an order, and with an agent's edits."""

import pytest

from limina.action.referee import Observer, Stopped
from limina.kb.orders import Order
from limina.kb.planning import plan_experiment
from tests import tiny
from tests.long_missions.machine import ASK, Machine
from tests.parallel.test_crew import Recruiter
from tests.scripted_model import Call, ScriptedModel, Shell, Stall

pytestmark = pytest.mark.needs("bwrap")


@pytest.mark.parametrize("stage", ["checks", "first_run", "knockout"])
def test_a_failure_is_the_candidates_only_if_the_champion_works_on_that_machine(make_bench, stage):
    bench = make_bench({"src/tool": "true\n"}, checks="sh src/tool", measure="sh src/tool && sh score.sh")

    def carry_out(champion):
        trees = bench.trees({"src/tool": "exit 3\n"}, champion)
        plan = plan_experiment(bench.settings, trees, candidate_number=1, recent=[10] * 5).plan
        return bench.referee.carry_out(plan, Order(stage=stage, seed=1), Observer())

    answer = carry_out(None)
    assert "exit status 3" in (answer.invalid or answer.runs["candidate"].error)
    with pytest.raises(Stopped, match="the champion itself failed"):
        carry_out({"src/tool": "no-such-program\n"})


def test_edits_that_clash_with_a_win_between_two_runs_are_kept(tmp_path):
    machine = Machine(tmp_path).start(parallel=2)
    submit = Call("experiment", hypothesis="H001", title="Eleven")
    edit = Shell(f"{tiny.set_value(7)}; echo draft > idea.txt; echo edited-$((6 * 7))")
    with ScriptedModel(
        [Call("hypothesize", **tiny.IDEA), Shell(tiny.set_value(11)), submit, edit, Stall(600)]
    ) as model:
        with machine.running(model, recruiter=Recruiter(None)):
            model.wait_for("edited-42")
        model.play([Shell("cat idea.txt; git diff"), ASK])
        machine.run(model, recruiter=Recruiter(None))

    assert model.wait_for("A win has changed what you are editing: value.toml.", timeout=0)
    assert (
        "-value = 11\n+value = 7" in model.wait_for(lambda r: r.result.startswith("draft"), timeout=0).result
    )
