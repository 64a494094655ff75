"""Real runs of the benchmark tools, whose text must agree with their own JSON."""

import json
import os
import subprocess
import sys
from statistics import fmean, geometric_mean

import pytest

from limina.action.referee.metrics import MetricError, read_metrics

BENCHMARKS = """
import time, pytest

@pytest.mark.parametrize("pause", [0, 0.002], ids=["no pause", "long pause"])
def test_sleep(benchmark, pause):
    benchmark.pedantic(time.sleep, (pause,), rounds=5)

@pytest.mark.benchmark(group="another table")
def test_nap(benchmark):
    benchmark.pedantic(time.sleep, (0.004,), rounds=3)
"""
PYPERF = """
import time, pyperf
runner = pyperf.Runner(processes=1, values=3, loops=1, warmups=1)
runner.bench_func("nap", time.sleep, 0.002)
runner.bench_func("long nap", time.sleep, 0.008)
"""
CRITERION = """Benchmarking parse: Analyzing
parse                   time:   [3.1010 ms 4.0000 ms 4.1893 ms]
                        thrpt:  [1.1000 GiB/s 1.2000 GiB/s 1.3000 GiB/s]
                 change:
                        time:   [-1.2000% +0.1000% +1.4000%] (p = 0.80 > 0.05)
Found 2 outliers among 100 measurements (2.00%)
render/a_name_too_long_for_the_column
                        time:   [998.10 µs 1.0000 ms 1.0020 ms]
"""
GO = """goos: linux
BenchmarkRoute-2   \t    1000\t       100.0 ns/op\t     112 B/op\t       1 allocs/op
BenchmarkSub/size=10-2         \t    1000\t         0.4000 ns/op\t25000.00 MB/s
BenchmarkLoud-2                \tloading
    1000\t      1600 ns/op
PASS
ok  \tm\t0.018s
"""
CODSPEED_TABLE = """       Benchmark Results
┏━━━━━━━━━━━┳━━━━━━━━━━━━━┓
┃ Benchmark ┃ Time (best) ┃
┡━━━━━━━━━━━╇━━━━━━━━━━━━━┩
│  test_sum │        87ns │
└───────────┴─────────────┘
"""
CODSPEED_JSON = """{
  "creator": {"name": "pytest-codspeed", "version": "5.1.0"},
  "benchmarks": [{"name": "test_sum", "stats": {"min_ns": 8178, "median_ns": 8600, "iter_per_round": 94}}]
}"""


def run(folder, *command):
    # pytest-benchmark turns itself off when it sees xdist's variables, and other plugins only take time.
    env = {"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "LANG": "C.UTF-8"}
    env["PYTEST_PLUGINS"] = "pytest_benchmark.plugin"
    done = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True, check=True)
    return done.stdout, done.stderr, (folder / "report.json").read_text()


def assert_read(tool, stdout, stderr, report, seconds):
    for reading, precision in [
        (read_metrics(stdout, stderr), 0.01),
        (read_metrics(report, ""), 1e-9),
        (read_metrics(stdout + report, stderr), 1e-9),
    ]:
        assert reading.tool == tool
        assert reading.get("time").value == pytest.approx(geometric_mean(seconds), rel=precision)
        assert len(reading.metrics) == 1 + len(seconds)
        assert all(metric.is_time for metric in reading.metrics.values())


@pytest.mark.parametrize("options", [[], ["--color=yes", "--benchmark-columns=ops,median,rounds"]])
def test_pytest_benchmark(tmp_path, options):
    (tmp_path / "test_speed.py").write_text(BENCHMARKS)

    *output, report = run(tmp_path, sys.executable, "-m", "pytest", "--benchmark-json=report.json", *options)

    medians = {each["name"]: each["stats"]["median"] for each in json.loads(report)["benchmarks"]}
    assert_read("pytest-benchmark", *output, report, medians.values())
    name = "test_sleep[long pause]"
    assert read_metrics(*output).get(name).value == pytest.approx(medians[name], rel=0.01)


def test_pyperf(tmp_path):
    (tmp_path / "speed.py").write_text(PYPERF)

    *output, report = run(tmp_path, sys.executable, "speed.py", "-o", "report.json")

    means = [fmean(each["runs"][0]["values"]) for each in json.loads(report)["benchmarks"]]
    assert_read("pyperf", *output, report, means)


@pytest.mark.parametrize("options", [["-r3", "sleep 0.05"], ["-r1", "--style=full"]])
@pytest.mark.needs("hyperfine")
def test_hyperfine(tmp_path, options):
    *output, report = run(tmp_path, "hyperfine", "-N", "--export-json=report.json", *options, "sleep 0.02")

    assert_read("hyperfine", *output, report, [each["mean"] for each in json.loads(report)["results"]])


@pytest.mark.parametrize(
    ("tool", "output", "name", "seconds"),
    [
        ("criterion", "time: [3.1010 ms 3.1422 ms 3.1893 ms]", "time", 0.0031422),
        ("criterion", "add   time:   [310.10 ps 314.22 ps 318.93 ps]", "time", 3.1422e-10),
        ("criterion", CRITERION, "time", 0.002),
        ("criterion", CRITERION, "render/a_name_too_long_for_the_column", 0.001),
        ("go test -bench", "BenchmarkRoute-8  2811004  402 ns/op", "time", 4.02e-7),
        ("go test -bench", GO, "time", 4e-8),
        ("go test -bench", GO, "BenchmarkRoute", 1e-7),
        ("pytest-codspeed", CODSPEED_TABLE + CODSPEED_JSON, "time", 8.6e-6),
        ("pyperf", "Mean +- std dev: 5.31 us +- 0.09 us", "time", 5.31e-6),
        ("pyperf", "Mean +- std dev: 1.50 sec +- 0.09 sec\ntime: 40 s", "time", 1.5),
        ("pyperf", "Mean +- std dev: 1.50 sec +- 0.09 sec\nMETRIC time=40", "time", 40),
        ("hyperfine", "Time (mean ± σ):      1.204 s ±  0.010 s    [User: 1.1 s]", "time", 1.204),
    ],
)
def test_a_report_gives_its_time(tool, output, name, seconds):
    reading = read_metrics(output.replace("\n", "\r\n"), "")

    assert reading.tool == tool
    assert reading.get(name).value == pytest.approx(seconds, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("BenchmarkA-8 1000 0 ns/op\n" + GO, "zero"),
        (GO + CRITERION, "ambiguous"),
        (CODSPEED_TABLE, "cat .codspeed"),
    ],
)
def test_a_report_with_no_one_time_is_refused(output, message):
    with pytest.raises(MetricError, match=message):
        read_metrics(output, "").get("time")


def test_beside_a_report_other_numbers_are_found_but_not_listed():
    reading = read_metrics("Mean +- std dev: 5.31 us +- 0.09 us\nrecall: 0.9\nMETRIC size=3")

    assert (list(reading.metrics), reading.get("recall").value) == (["size", "time"], 0.9)
    with pytest.raises(MetricError, match="no metric `std_dev`"):
        reading.get("std_dev")


def test_half_a_character_in_a_name_is_replaced():
    assert list(read_metrics('{"results": [{"command": "a\\ud800", "mean": 1.5}]}').metrics) == ["time", "a?"]


def test_other_json_is_not_taken_for_a_report():
    reading = read_metrics('{"benchmarks": [{"name": "squad"}], "f1": 0.7}', "")

    assert (reading.tool, reading.get("f1").value) == (None, 0.7)
