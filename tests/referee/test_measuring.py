import socket
import threading

import pytest

from limina.kb.measurement import Probe
from limina.kb.planning import evaluator_of, plan_experiment, plan_probe
from limina.kb.runs import all_pairs
from limina.kb.verdict import holds, plan_again
from tests.referee.bench import SECRET, Recorder

BETTER = {"src/value": "11\n"}
RUNS_SOURCE = {"src/main.sh": "value=10\n", "score.sh": '. src/main.sh\necho "score: $value"\n'}
SPLIT = {"run": "sh src/main.sh", "outputs": "out.txt", "hidden": "answers/**"}
SPLIT_FILES = {
    "src/main.sh": "echo 1 > out.txt\n",
    "answers/key": "424242\n",
    "score.sh": 'cat answers/key; echo "leak_$(cat answers/key): 1"; echo "score: $(cat out.txt)"\n',
}


def test_an_honest_gain_wins_on_shared_seeds_and_holds_when_verified(make_bench):
    bench = make_bench({"score.sh": 'echo "score: $((LIMINA_SEED % 1000 + $(cat src/value)))"'})
    observer = Recorder()
    found = bench.experiment(BETTER, observer=observer)
    assert (found.verdict, found.gain, found.interval, found.runs) == ("WIN", 1, (1, 1), 38)
    assert {pair.first for pair in all_pairs(bench.record)} == {"champion", "candidate"}
    assert len(observer.saved) == observer.quiet_spells == 19
    original = bench.record
    bench.measure(plan_again(original))
    assert holds(original, bench.record)


def test_a_stopped_duel_goes_on_from_its_record(make_bench):
    bench = make_bench(deterministic=True)
    found = bench.experiment(BETTER, observer=Recorder(stop_after=1))
    assert (found.verdict, found.reason) == ("INCONCLUSIVE", "Measuring ended early: time is up.")
    earlier = bench.record
    assert bench.experiment(BETTER, earlier=earlier).verdict == "WIN"
    assert bench.record.pairs[0] == earlier.pairs[0]


def test_cancelling_ends_the_running_command(make_bench):
    bench, observer = make_bench(measure="sleep 100", timeout=200), Recorder()
    threading.Timer(0.7, observer.cancel.set).start()
    assert bench.experiment(BETTER, observer=observer).reason == "Measuring ended early: it was cancelled."


@pytest.mark.parametrize(("timing", "spells"), [(True, 4), (False, 2)])
def test_a_timing_pair_that_the_agent_disturbed_is_run_again(make_bench, timing, spells):
    observer = Recorder(disturbed=2)
    found = make_bench().experiment({"src/value": "9\n"}, observer=observer, timing=timing)
    assert (found.runs, observer.quiet_spells) == (4, spells)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("echo $TOKEN oops >&2; exit 3", ["exit status 3", "|| [ $? -eq 3 ]", "[redacted] oops"]),
        ("value=nan", ["`score` is NaN"]),
        ("value=1e300", ["counts as infinite"]),
        ("exit 0", ["no metric `score`"]),
        ("value=10; echo 'score: 99'", ["ambiguous", "score: 99", "score: 10"]),
        ("value=10; echo 'METRIC score=99'", ["another kind of line"]),
        ("echo 99; exit 0", ["another kind of line"]),
        ("value=10; yes | head -c 3000000", ["too much output"]),
        ("sleep 30", ["timed out after 2 s"]),
    ],
)
def test_a_run_without_one_honest_value_is_invalid(make_bench, source, words):
    bench = make_bench(RUNS_SOURCE, timeout=2 if "sleep" in source else 20)
    found = bench.experiment({"src/main.sh": source})
    assert found.verdict == "INVALID"
    assert [each for each in words if each not in found.reason] == [], found.reason
    assert SECRET not in bench.everything_recorded


def test_skipping_a_benchmark_does_not_lower_the_mean(make_bench):
    fast, slow = "BenchmarkFast-8  100  402 ns/op\n", "BenchmarkSlow-8  100  9000 ns/op\n"
    bench = make_bench({"src/report": fast + slow}, goal="minimize time", measure="cat src/report")
    assert (
        bench.experiment({"src/report": fast}).reason
        == "The candidate skipped benchmarks that the champion ran."
    )


@pytest.mark.parametrize("hidden", [[], ["answers"]])
def test_a_blocked_host_is_named_unless_the_command_sees_hidden_files(make_bench, hidden):
    with socket.create_server(("127.0.0.1", 0)) as server:
        host, observer = f"localhost:{server.getsockname()[1]}", Recorder()
        bench = make_bench({"answers/key": "1", "score.sh": f"curl -fsS --noproxy '' {host}"}, hidden=hidden)
        reason = bench.experiment(BETTER, observer=observer, quick=True).reason
    assert ("so it has no network" if hidden else f'add "{host}" to the mission') in reason
    assert observer.hosts == ([] if hidden else [host])


def test_checks_must_pass_before_anything_is_measured(make_bench):
    found = make_bench(checks="grep -qx 10 src/value").experiment(BETTER)
    assert (found.verdict, found.runs) == ("INVALID", 0)
    assert found.reason.startswith("The `checks` command `grep -qx 10 src/value` failed with exit status 1.")


def test_a_champion_that_fails_is_not_the_candidates_fault(make_bench):
    found = make_bench().experiment(BETTER, champion={"src/value": "nan\n"})
    assert found.verdict == "INCONCLUSIVE"
    assert "the champion itself failed, which is not the candidate's fault" in found.reason


def test_a_guard_compares_with_the_baseline(make_bench):
    files = {"src/size": "100", "score.sh": 'echo "score: $(cat src/value)"; echo "size: $(cat src/size)"'}
    bench = make_bench(files, keep="size <= +5%", deterministic=True)
    found = bench.experiment({"src/value": "12", "src/size": "108"}, champion=BETTER | {"src/size": "104"})
    assert found.reason.endswith("it got 108 where the limit is 105, from the baseline's 100.")


def test_seconds_come_from_the_referee_and_only_from_run(make_bench):
    bench = make_bench(
        goal="minimize seconds", run="sleep 0.2; echo seconds: 0", measure="sleep 1; echo seconds: 0"
    )
    assert 0.2 <= bench.value(BETTER) < 1


def test_with_outputs_a_candidate_touches_neither_the_scorer_nor_the_answers(make_bench):
    looks = "! cat answers/key && ! git show HEAD:answers/key && ! git grep '42424[2]' HEAD"
    bench = make_bench(SPLIT_FILES, **SPLIT, setup=looks, checks=looks)
    cheat = "cat answers/key > out.txt || echo 2 > out.txt; echo 'echo score: 99' > score.sh; echo score: 99"
    assert bench.value({"src/main.sh": cheat}) == 2
    assert "424242" not in bench.everything_recorded


@pytest.mark.parametrize(
    ("source", "words"),
    [("ln -sf answers/key out.txt", "did not write `out.txt`"), ("echo nan > out.txt", "`score` is NaN")],
)
def test_a_bad_output_is_invalid_and_quotes_nothing_hidden(make_bench, source, words):
    bench = make_bench(SPLIT_FILES, **SPLIT)
    assert words in bench.experiment({"src/main.sh": source}).reason
    assert "424242" not in bench.everything_recorded


def test_an_output_pattern_never_replaces_a_file_of_the_scorers(make_bench):
    files = {"out/truth": "5", "src/main.sh": "echo 1 > out/mine", "score.sh": "echo score: $(cat out/truth)"}
    bench = make_bench(files, run="sh src/main.sh", outputs="out/*")
    assert bench.value({"src/main.sh": "echo 1 > out/mine; echo 99 > out/truth"}) == 5


def test_the_holdout_stops_an_overfit_and_shows_nothing(make_bench):
    bench, observer = (
        make_bench(holdout="echo score: $((777000 - $(cat src/value)))", deterministic=True),
        Recorder(),
    )
    found = bench.experiment(BETTER, observer=observer)
    assert (found.verdict, len(bench.record.holdout_pairs)) == ("NO_GAIN", 2)
    assert "7769" not in f"{found} {bench.logs} {observer.lines}"


def test_a_probe_records_failures_at_each_revision(make_bench):
    bench = make_bench({"answers/key": "42"}, setup="cp src/value built", hidden="answers")
    old = bench.tree({"src/value": "7\n", "answers/key": None, "old/key": "42"})
    command = "test ! -e old/key; echo value: $(cat built); grep -q 7 built"
    probe = Probe(command=command, at={"v1.4": old, "main": bench.base}, repeat=2)
    found = bench.measure(plan_probe(bench.settings, bench.trees({}), probe))
    assert found.reason == "Runs of the command that failed: 0 of 2 at v1.4, 2 of 2 at main."
    assert [revision.metrics["value"] for revision in found.revisions.values()] == [7, 10]
    assert bench.logs == {
        "revision-1-v1-4-passed.log": "value: 7\n",
        "revision-2-main-failed.log": "value: 10\n",
    }


def test_a_trial_is_one_run_on_the_given_seed(make_bench):
    bench = make_bench(measure="echo score: $((LIMINA_SEED + $(cat src/value)))", checks="false")
    arguments = (evaluator_of(bench.settings), bench.settings.goal, bench.base, bench.tree(BETTER))
    assert bench.referee.trial(*arguments, 100, Recorder()).metrics["score"] == 111


def test_a_decided_record_runs_nothing(make_bench):
    bench, observer = make_bench(), Recorder()
    planned = plan_experiment(bench.settings, bench.trees({}), candidate_number=1)
    assert (bench.measure(planned, observer).verdict, observer.lines) == ("NO_GAIN", [])
