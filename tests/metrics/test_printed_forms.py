"""What scripts print, and the value that each form must give."""

import json

import pytest

from limina.action.referee.metrics import read_metrics

NESTED = {"model": "bm25", "train": {"f1": 0.99}, "test": {"f1": 0.77, "sizes": [1, 200]}, "recall": 0.5}

FORMS = [
    ("METRIC total_µs=9000\nMETRIC parse_µs=4210\n", "parse_µs", 4210),
    ("METRIC parse_µs=4210", "parse_us", 4210),
    ("METRIC score 7", "score", 7),
    ("score: 1\nMETRIC score=2\nscore: 3", "score", 2),
    ("12:00:01 INFO METRIC score=2\nscore: 3", "score", 2),
    ("score: 2\nscore = 2.0", "score", 2),
    ("tok/sec: 1,100,000\rtok/sec: 1,204,331\rval_bpb:          0.981200\n", "val_bpb", 0.9812),
    ("tok/sec: 1,100,000\rtok/sec: 1,204,331\r\nval_bpb: 0.98\n", "tok/sec", 1204331),
    ("speedup: 1.42x", "speedup", 1.42),
    ("accuracy: 91.5%", "accuracy", 91.5),
    ('{"exact_match": 67.2, "f1": 77.0}', "exact_match", 67.2),
    ('{"exact_match":67,"f1":770}', "exact_match", 67),
    ("{'pass@1': 0.31}", "pass@1", 0.31),
    ("pass@1: 0.31 pass@10: 0.5", "pass@1", 0.31),
    ("NDCG@10 = 0.41", "ndcg@10", 0.41),
    ("Results: {'f1': np.float64(0.5), 'n': np.int64(3)} in time=3s", "f1", 0.5),
    ("Results: {'f1': np.float64(0.5), 'n': np.int64(3)} time=3s", "time", 3),
    ("loss: tensor(0.25, device='cuda:0')", "loss", 0.25),
    ("loss=array([0.25])", "loss", 0.25),
    ("{'cost': Decimal('1.50')}", "cost", 1.5),
    ("Result(accuracy=0.9, f1=0.8)", "f1", 0.8),
    ("{ accuracy: 0.9, f1: 0.8 }", "accuracy", 0.9),
    (json.dumps(NESTED), "test.f1", 0.77),
    (json.dumps(NESTED, indent=2), "test.f1", 0.77),
    (json.dumps(NESTED, indent=2), "recall", 0.5),
    (json.dumps({"scores": {"f1": 0.7}}, indent=4), "f1", 0.7),
    (json.dumps({"f1": 0.7, "classes": {"cat": {"f1": 0.1}}}), "f1", 0.7),
    (json.dumps({"parse_µs": 3}), "parse_µs", 3),
    ('{"log": "score: 99 {", "score": 1}', "score", 1),
    ('{"latency": "12 ms"}', "latency", 0.012),
    ("{'cut': 'short\nscore: 4", "score", 4),
    ("loss=0.3,acc=0.9,n=1,200", "acc", 0.9),
    ("loss: 0.3 acc: 0.9", "acc", 0.9),
    ("loss: 0.3 | val acc: 0.9 | lr: 1e-3", "lr", 0.001),
    ("mean: 5 min: 3 max: 7", "mean", 5),
    ("mean: 5 min: 3 max: 7", "min", 3),
    ("p50:12 p95:30", "p95", 30),
    ("error: -1.5E+02", "error", -150),
    ("reward: −.5", "reward", -0.5),
    ("The score is 3.", "score", 3),
    ("score: 3.5.", "score", 3.5),
    ("rows: 1,204.5", "rows", 1204.5),
    ("rows: 1_204", "rows", 1204),
    ("cost: $1.20", "cost", 1.2),
    ("\x1b[1;32mscore\x1b[0m: \x1b[36m0.5\x1b[0m\r\n", "score", 0.5),
    ("\ufeffscore:\t0.5\r\nother: 1\r\n", "score", 0.5),
    ("score: 0.5\rother: 1\r", "score", 0.5),
    ("**Score:** 0.5", "score", 0.5),
    ("Train accuracy: 0.99\nTest Accuracy: 0.91", "test_accuracy", 0.91),
    ("Final accuracy: 0.91", "accuracy", 0.91),
    ("val loss: 0.6\nloss: 0.5", "loss", 0.5),
    ("Top 1 accuracy: 0.7\nTop 5 accuracy: 0.9", "top_1_accuracy", 0.7),
    ("Accuracy (train): 0.99\nAccuracy (test): 0.91", "accuracy_test", 0.91),
    ("Accuracy (%): 91", "accuracy", 91),
    ("2027-01-02 10:11:12,345 - INFO - f1-score: 0.8", "f1_score", 0.8),
    ("Average loss: 0.0412, Accuracy: 9871/10000 (99%)", "accuracy", 0.9871),
    ("step 100: train loss 1.25, val loss 1.5", "val_loss", 1.5),
    ("baseline accuracy: 0.5\naccuracy    0.9", "accuracy", 0.9),
    ("│ test_acc    │    0.91 │", "test_acc", 0.91),
    ("Acc: 80.0%\b\b\b\b\b88.1%\n", "acc", 88.1),
    ("loss: 10.25" + "\b" * 11 + "loss: 9.5\n", "loss", 9.5),
    ("100%|██████| 9/9 [00:01<00:00, 8.1it/s, loss=0.31]\nloss: 0.29", "loss", 0.29),
    ("0.75\n", "anything", 0.75),
    ("  91.5%\r\n", "accuracy", 91.5),
    ("latency: 1.02 ms", "latency", 0.00102),
    ("latency: 980 µs", "latency", 0.00098),
    ("latency: 980μs", "latency", 0.00098),
    ("Latency (ms): 12", "latency", 0.012),
    ("latency: 12.3 ± 0.4 ms", "latency", 0.0123),
    ("elapsed: 250 milliseconds", "elapsed", 0.25),
    ("elapsed: 1m30.5s", "elapsed", 90.5),
    ("elapsed: 1 h 2 min 3 s", "elapsed", 3723),
    ("elapsed: 0:01:23.5", "elapsed", 83.5),
    ("real\t0m1.234s", "real", 1.234),
    ("memory: 1.5 GB", "memory", 1500),
    ("memory: 512KiB", "memory", 0.524288),
    ("speed: 1.2 GB/s", "speed", 1200),
    ("throughput: 1.2M ops/s", "throughput", 1.2e6),
    ("throughput: 980k", "throughput", 980e3),
    ("throughput: 35 requests/s", "throughput", 35),
    ("throughput: 1.2 Mops/s", "throughput", 1.2e6),
    ("gflops: 1.2 TFLOPS", "gflops", 1200),
    ("elapsed: 1s 200ms", "elapsed", 1.2),
    ("R^2: 0.9", "r^2", 0.9),
    ("METRIC mAP@[.5:.95]=0.4", "mAP@[.5:.95]", 0.4),
    ("METRIC time(ms)=4", "time(ms)", 4),
    ("p95_ms: 12", "p95_ms", 12),
    ("p95_ms: 12 ms", "p95_ms", 12),
    ("p95_ms: 1.5 s", "p95_ms", 1500),
    ("latencyMs: 980 us", "latencyMs", 0.98),
    ("size_kb: 2 MB", "size_kb", 2000),
    ("time_min: 5 ms", "time_min", 0.005),
    ("12 ms", "p95_ms", 12),
]


@pytest.mark.parametrize(("output", "name", "value"), FORMS)
def test_a_printed_form_gives_its_value(output, name, value):
    assert read_metrics(output, "").get(name).value == value
    assert read_metrics("", output).get(name).value == value


def test_a_metric_knows_its_line_and_whether_it_is_a_timing():
    reading = read_metrics("warming up\n  wait: 3 ms\np95_ms=4\nbuild time: 5\nrecall: 0.9\nloss_min: 1", "")

    assert reading.get("wait").line == "wait: 3 ms"
    timings = [name for name, metric in reading.metrics.items() if metric.is_time]
    assert timings == ["wait", "p95_ms", "build_time"]
    assert reading.tool is None


def test_the_listed_metrics_are_the_clear_ones():
    output = "Loaded 50 files\nloss: 2\nloss: 1\ngap: nan\nTest accuracy: 0.9\n" + json.dumps(NESTED)

    listed = {name: metric.value for name, metric in read_metrics(output, "").metrics.items()}

    assert listed == {"Test_accuracy": 0.9, "train.f1": 0.99, "test.f1": 0.77, "recall": 0.5}


def test_a_bare_number_is_read_beside_warnings():
    assert read_metrics("0.75\n", "warning: could not score 3 files\n").get("score").value == 0.75


def test_a_flood_of_names_is_bounded_and_hides_nothing():
    reading = read_metrics("".join(f"m{n}: 1\n" for n in range(5000)) + "METRIC score=2\nlast: 3", "")

    assert len(reading.metrics) == 50
    assert reading.metrics["score"].value == 2
    assert reading.get("last").value == 3
