import dataclasses
import gc
import statistics

import numpy as np
import pytest
import scipy.sparse as sp

import tensorsmith as ts
from tensorsmith.core import memory

DENSE = np.triu(np.arange(1.0, 37).reshape(6, 6))
A = sp.csr_array(DENSE)
Config = ts.BenchmarkConfig


@pytest.fixture
def profiler():
    return ts.SparseProfiler(Config.fast())


def test_presets():
    presets = Config(), Config.default(), Config.fast(), Config.thorough(), Config.memory_focused()
    assert [dataclasses.astuple(preset) for preset in presets] == [
        (3, 10, True, False, 30),
        (3, 10, True, False, 30),
        (1, 3, False, False, 5),
        (5, 20, True, True, 60),
        (1, 5, True, True, 10),
    ]
    assert ts.SparseProfiler().config == Config()


@pytest.mark.parametrize(
    ("field", "value", "error"),
    [
        ("measured_iterations", 0, ValueError),
        ("warmup_iterations", -1, ValueError),
        ("warmup_iterations", 1.5, TypeError),
        ("collect_memory", "no", TypeError),
        ("max_iteration_time", 0, ValueError),
        ("max_iteration_time", float("nan"), ValueError),
    ],
)
def test_bad_settings(field, value, error):
    with pytest.raises(error, match=field):
        Config(**{field: value})


def test_a_measurement():
    record = ts.PerformanceMeasurement("mine")
    assert (record.duration, record.peak_memory, record.metrics) == (0, 0, {})
    record.add_metric("a", 1)
    record.add_metric("a", 2)
    record.memory_before, record.memory_after, record.peak_memory = 10, 4, 7
    assert (record.metrics, record.memory_delta(), record.peak_memory_increase()) == (
        {"a": 2},
        -6,
        0,
    )


def test_names_counters_and_lookup(profiler):
    records = [
        *profiler.benchmark_sparse_matmul(A, A.tocoo()),
        *profiler.benchmark_sparse_matmul(DENSE, A.tocsc()),
        *profiler.benchmark_dense_to_sparse(DENSE, 0.01),
        *profiler.benchmark_format_conversion(np.eye(6)),
    ]
    assert [record.operation for record in records] == [
        "sparse_matmul_CsrxCoo",
        "sparse_matmul_DensexCsc",
        "dense_to_sparse_threshold_0.01",
        *(f"format_conversion_to_{name}" for name in ts.formats()),
    ]
    assert profiler.measurements == profiler.get_measurements_for_operation("") == records
    assert profiler.measurement_count() == len(records)
    counters = {"sparse_matmul": 2, "dense_to_sparse": 1, "format_conversion": len(ts.formats())}
    assert profiler.operation_counters == counters
    assert profiler.get_measurements_for_operation("matmul") == records[:2]
    assert profiler.get_measurements_for_operation("Matmul") == []
    profiler.clear_measurements()
    assert (profiler.measurements, profiler.operation_counters) == ([], {})
    assert profiler.config == Config.fast()
    assert "No measurements" in str(profiler.report())


def test_metrics_follow_from_the_samples(profiler):
    (record,) = profiler.benchmark_sparse_matmul(A, np.ones((6, 4)))
    metrics, median = record.metrics, statistics.median(record.samples)
    assert len(record.samples) == 3
    assert record.duration == pytest.approx(np.mean(record.samples))
    assert metrics["std_dev_ms"] == pytest.approx(1e3 * np.std(record.samples))
    assert metrics["gflops"] == pytest.approx(2 * 21 * 4 / median / 1e9)
    assert metrics["bytes"] == 21 * 12 + 7 * 4 + 2 * 24 * 8
    assert metrics["speedup_over_scipy"] == pytest.approx(metrics["scipy_time_ms"] / 1e3 / median)
    bandwidth = profiler.report().machine.bandwidth
    assert metrics["bandwidth_share"] == pytest.approx(metrics["bytes"] / median / bandwidth)
    assert record.memory_before == record.memory_after == record.peak_memory == 0
    (square,) = profiler.benchmark_sparse_matmul(A, A)
    assert square.metrics["flops"] == 2 * ((DENSE != 0).astype(int) @ (DENSE != 0)).sum()


def test_the_threshold_is_really_applied(profiler):
    (record,) = profiler.benchmark_dense_to_sparse(DENSE.astype(np.float16), 29)
    assert record.metrics["result_bytes"] == 2 * 8 + 7 * 4


def test_peak_memory_includes_the_workspace():
    b = sp.eye_array(50_000, format="csr")
    (record,) = ts.SparseProfiler(Config.memory_focused()).benchmark_sparse_matmul(b[:1], b)
    assert record.memory_delta() < 5_000
    assert record.peak_memory_increase() > 4 * 50_000


@pytest.mark.parametrize("collect", [False, True])
def test_garbage_is_collected_only_on_request(monkeypatch, collect):
    runs = []
    monkeypatch.setattr(gc, "collect", lambda: runs.append(1))
    ts.SparseProfiler(Config(gc_between_iterations=collect)).benchmark_sparse_matmul(A, DENSE)
    assert len(runs) >= 10 if collect else not runs


def test_nothing_is_stored_after_an_error():
    profiler = ts.SparseProfiler(Config(max_iteration_time=1e-9))
    with pytest.raises(ValueError, match="max_iteration_time"):
        profiler.profile_format_comparison(A)
    with pytest.raises(ValueError, match="cannot multiply"):
        profiler.benchmark_sparse_matmul(A, np.ones(5))
    broken = A.copy()
    broken.indices[0] = 10**9
    with pytest.raises(ValueError, match="indices"):
        profiler.benchmark_sparse_matmul(A, broken)
    assert (profiler.measurements, profiler.operation_counters) == ([], {})
    assert profiler.report().matrices == []


@pytest.mark.parametrize(
    "matrix", [DENSE, A, A.tocoo()[:4], A.tolil()[:, :2], sp.csr_array((0, 3))]
)
def test_a_comparison_stores_each_record_once(profiler, matrix):
    records = profiler.profile_format_comparison(matrix, columns=4, name="m")
    assert records == profiler.measurements
    assert records[-1].operation == "sparsity_analysis"
    dense = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    expected = np.mean(dense == 0) if dense.size else 0
    assert records[-1].metrics["sparsity_ratio"] == pytest.approx(expected)
    assert sum(profiler.operation_counters.values()) == len(records) - 1
    assert profiler.report().best_formats["m"] in ts.formats()


def test_a_product_that_would_not_fit_is_skipped_with_the_reason(profiler, monkeypatch):
    star = sp.lil_array((9000, 9000))
    star[0], star[:, 0] = 1, 1
    profiler.report()
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**8)
    profiler.profile_format_comparison(star.tocsr(), columns=10**6)
    report = profiler.report()
    assert {"A @ A", "A @ 1000000 columns"} <= {entry.job for entry in report.skipped}
    assert "100.0 MB is free" in " ".join(str(report).split())


def test_every_format_is_timed_or_listed_with_the_reason(profiler):
    records = profiler.profile_format_comparison(A, columns=4, tune=True)
    report = profiler.report()
    assert {record.labels.get("format") for record in records} == {*ts.formats(), "tuned", None} - {
        "symmetric"
    }
    text = " ".join(str(report).split())
    assert "Skipped symmetric: the matrix is not symmetric: (0, 1) is 2.0" in text
    assert "Tuned for A @ 4 columns, it is" in text
