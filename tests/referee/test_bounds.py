import pytest

from limina.action.referee.bounds import ambiguous_bounds
from limina.action.referee.metrics import read_metrics
from limina.kb.mission import parse_challenge, parse_mission
from tests import tiny


@pytest.mark.parametrize(
    ("printed", "setting", "problem"),
    [
        ("100 ms", {"keep": "score <= 200"}, "`keep` has 200 with no unit"),
        ("100 ms", {"target": "50"}, "`target` has 50 with no unit"),
        ("2 GB", {"keep": "score <= 4"}, "`keep` has 4 with no unit"),
        ("40%", {"target": "5%"}, "`target: 5%` is ambiguous"),
        ("100 ms", {"keep": "score <= 200 s"}, None),
        ("100 ms", {"keep": "score <= 0.2"}, None),
        ("100 ms", {"target": "5%"}, None),
        ("100", {"keep": "score <= 20000"}, None),
        ("40%", {"target": "-5%"}, None),
    ],
)
def test_a_bound_that_could_mean_two_things_is_a_problem(printed, setting, problem):
    stored = parse_mission(tiny.mission_text(goal="minimize score", **setting), "m").render()
    found = list(ambiguous_bounds(parse_challenge(stored).settings, read_metrics(f"score: {printed}").get))
    assert problem in found[0] if problem else not found
