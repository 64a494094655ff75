"""Output that gives no one finite value gets a message, never a guess."""

import contextlib
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from limina.action.referee.metrics import MetricError, read_metrics


def error_for(name, stdout, stderr=""):
    with pytest.raises(MetricError) as caught:
        read_metrics(stdout, stderr).get(name)
    return caught.value


def test_a_missing_metric_lists_what_was_printed():
    assert str(error_for("acuracy", "loss: 1\naccuracy: 0.9")) == (
        "The output has no metric `acuracy`. Print a line such as `METRIC acuracy=1.5`. "
        "It has `loss`, `accuracy`. Did you mean `accuracy`?"
    )


def test_a_bar_printed_twice_shows_both_last_frames():
    def bar(*frames):
        return "\r".join(f" [==>..]  Acc: {frame}%" + "\b" * 16 + "9/9" for frame in frames) + "\n"

    assert str(error_for("acc", bar(50.0, 91.2) + bar(70.0, 88.1))) == (
        "`acc` is ambiguous: the output gives it different values. "
        "Print the one that counts on exactly one line, as `METRIC acc=1.5`.\n"
        "    [==9/9]  Acc: 91.2%\n"
        "    [==9/9]  Acc: 88.1%"
    )


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("", "no metric `score`"),
        ("top_score: 777", "Did you mean `top_score`"),
        ("777\n778", "no metric"),
        ("777 tests passed", "no metric"),
        ("score: info 777", "no metric"),
        ('{"score": null, "note": "score: 777"}', "no metric"),
        ('{"score": [777, 778]}', "no metric"),
        ("score: 777\nscore: 778", "ambiguous"),
        ("score=777 score=778", "ambiguous"),
        ("METRIC score=777\nMETRIC score=778\nscore: 777", "ambiguous"),
        ('{"score": 777, "score": 778}', "ambiguous"),
        ('{"runs": [{"score": 777}, {"score": 778}]}', "ambiguous"),
        ("Epoch 1: loss 2.5, score 777\nEpoch 2: loss 1.5, score 778", "ambiguous"),
        ("Test set: Average loss: 0.04, Score: 777/1000 (78%)\nTest set: Score: 778/1000", "ambiguous"),
        ("train score: 777\ntest score: 778", "name it in full, such as `test_score`"),
        ("score: nan", "is NaN"),
        ("score: 777\nscore: NaN", "is NaN"),
        ("score: nan\nscore: 777", "is NaN"),
        ("{'score': np.float64(nan)}", "is NaN"),
        ("score: 777/0", "is NaN"),
        ('{"score": -Infinity}', "is infinite"),
        ("score: 777e999", "is infinite"),
        ("inf", "is infinite"),
        ("score: 0,777", "decimal comma"),
        ("score: 777,5", "decimal comma"),
        ("score: 1.777,5", "decimal comma"),
        ("score: 1 777", "unclear separators"),
        ("score: 1.777.000", "unclear separators"),
        ("0,777", "decimal comma"),
        ("score: 777-01-02", "not one plain number"),
        ("score: 0x777", "not one plain number"),
        ("score: 777 × 10^-3", "not one plain number"),
        ("score: 777B", "bytes or billions"),
        ("score: 777m", "unknown unit"),
    ],
)
def test_the_message_names_the_cause_and_its_public_form_quotes_nothing(output, message):
    error = error_for("score", output)

    assert message in str(error)
    assert str(error).startswith(error.public)
    assert not any(printed in error.public for printed in ("777", "top_", "test_"))


def test_the_two_streams_must_agree():
    assert "ambiguous" in str(error_for("score", "score: 1", "score: 2"))


def test_a_long_line_is_cut_around_the_value():
    message = str(error_for("score", "x " * 5000 + "; score: nan; " + "y " * 5000))

    assert "score: nan" in message
    assert len(message) < 300


@pytest.mark.parametrize("piece", [" ", "1", "1,", "a", ":", "=", "{'", '{"a":', '"\\', "x\b", "\x1b]", "\r"])
def test_a_long_run_of_noise_hides_nothing(piece):
    assert read_metrics(piece * 200_000 + "\nscore: 2\n", "").get("score").value == 2


PIECES = [*"{}[]()\"':=,.-/ \n\r\b\\%e01²٣", "a", "METRIC ", "ms", "min", "nan", "1e999", '{"benchmarks": [']


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_output_gives_a_finite_value_or_a_message(output):
    reading = read_metrics("a: " + output, output)

    assert all(math.isfinite(metric.value) for metric in reading.metrics.values())
    with contextlib.suppress(MetricError):
        assert math.isfinite(reading.get("a").value)
