from statistics import stdev

import pytest

SEEDED = 'echo "score: $((LIMINA_SEED % 100000 + $(cat src/value)))"; echo "p95_ms: 12"'
HIDDEN = {"answers/key": "424242\n"}


@pytest.fixture
def brief(monkeypatch):
    """Treat every evaluator as slow, so that it runs only twice."""
    monkeypatch.setattr("limina.action.referee.preflight.SECONDS_OF_RUNS", 0)


def test_a_sound_mission_is_reported_without_remarks(make_bench):
    found = make_bench({"score.sh": SEEDED}, keep="p95_ms <= +5%", min_gain=3).preflight()
    assert (found.ok, found.problems, found.warnings, found.timing) == (True, [], [], False)
    assert (found.metrics["p95_ms"], found.lines["p95_ms"]) == (12, "p95_ms: 12")
    assert len(found.samples) == 5
    assert found.noise == pytest.approx(stdev(found.samples * 2))
    assert found.smallest_gain == 3 + found.noise
    assert found.experiments_in_budget == 100


def test_the_quoted_line_is_the_one_that_gave_the_value(make_bench):
    found = make_bench({"score.sh": SEEDED}).preflight()
    assert found.metrics["score"] == sorted(found.samples)[2]
    assert found.lines["score"] == f"score: {found.metrics['score']:.0f}"


@pytest.mark.parametrize("name", ["seconds", "p95_ms", "tokens_per_sec"])
def test_a_goal_that_depends_on_speed_is_a_timing(make_bench, brief, name):
    found = make_bench(goal=f"minimize {name}", measure=f"echo {name}: 50").preflight()
    assert found.timing
    assert found.smallest_gain >= 0.02 * found.metrics[name]


def test_a_mission_with_no_goal_may_have_failing_checks(make_bench):
    found = make_bench(goal=None, measure=None, checks="exit 4").preflight()
    assert found.ok
    assert "exit status 4" in found.warnings[0]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"editable": "scr/**"}, "`editable` has `scr/**`, which matches no file"),
        ({"hidden": "anwsers"}, "`hidden` has `anwsers`, which matches no file"),
        ({"hidden": "src/value"}, "`src/value` is both `hidden` and `editable`"),
        ({"knobs": {"c.toml": {"k": [1, 2]}}}, "`knobs` names `c.toml`"),
        ({"editable": "**"}, "`score.sh` is the evaluator"),
        ({"run": "true", "outputs": "*"}, "covers the scorer's own folder"),
        ({"outputs": "out"}, "needs both commands"),
        ({"goal": "minimize seconds", "run": "true", "holdout": "true"}, "the holdout needs its own"),
        ({"holdout": "sh score.sh"}, "confirms nothing"),
        ({"holdout": "echo no such file; exit 2"}, "The holdout does not work on the baseline"),
        ({"setup": "echo no compiler; exit 1"}, "Its output ended:\nno compiler"),
        ({"setup": "mkdir build"}, "that second run failed"),
        ({"checks": "no-such-program"}, "a program is missing"),
        ({"goal": "maximize scoer"}, "Did you mean `score`?"),
        ({"keep": "recall >= 0.9"}, "no metric `recall`"),
        ({"keep": "recall >= 0.9", "measure": "cat src/value"}, "one bare number"),
        ({"measure": SEEDED, "deterministic": True}, "`deterministic` is true, but"),
    ],
)
def test_problems(make_bench, brief, settings, words):
    found = make_bench(**settings).preflight()
    assert not found.ok
    assert words in found.problems[0]


@pytest.mark.parametrize(
    ("files", "settings", "words"),
    [
        ({"score.sh": "echo score: $(cat src/value)"}, {}, "never reads LIMINA_SEED"),
        ({}, {"editable": ["score.sh"]}, "`score.sh` is editable and prints its own score"),
        ({"src/a.py": 'print(f"score: {1}")'}, {}, "`src/a.py` is editable and prints its own score"),
        ({"src/test_a.py": ""}, {"measure": "sh score.sh  # pytest"}, "a test that is measured"),
        ({"src/benches/a.rs": ""}, {}, "`src/benches/a.rs` looks like a benchmark"),
        ({"src/Makefile": ""}, {"setup": "true"}, "could move measured work there"),
        ({}, {"keep": "score >= 11"}, "The baseline breaks `score >= 11` with 10"),
        ({}, {"target": 9}, "already meets the target"),
        ({}, {"budget": {"hours": 1e-6}}, "full experiments fit"),
        ({}, {"goal": "minimize seconds"}, "skips the work would win"),
        (HIDDEN, {"hidden": "answers"}, "can read the hidden files"),
        (
            {},
            {"setup": "test -e built || cp src/value built", "measure": "cat built"},
            "may never be measured",
        ),
        (
            {},
            {
                "goal": "minimize seconds",
                "measure": None,
                "run": "echo 'BenchmarkRoute-8  2811004  402 ns/op'",
            },
            "fills a fixed time",
        ),
    ],
)
def test_warnings(make_bench, brief, files, settings, words):
    found = make_bench(files, **settings).preflight()
    assert found.ok, found.problems
    assert words in "\n".join(found.warnings)


def test_only_the_author_sees_the_output_of_a_scorer_with_hidden_files(make_bench):
    bench = make_bench(HIDDEN, hidden="answers", measure="cat answers/key; exit 1")
    assert "424242" in bench.preflight().problems[0]
    assert "424242" not in bench.preflight(reveal=False).model_dump_json()
