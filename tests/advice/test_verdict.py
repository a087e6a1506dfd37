"""The verdict on made-up timings, whose right answer is known."""

import itertools

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import tensorsmith as ts
from support import generators
from tensorsmith.advice import contest
from tensorsmith.advice.jobs import scipy_labels
from tensorsmith.advice.measurement import ANALYSIS, Machine
from tensorsmith.advice.report import Report
from tensorsmith.cli.sample import SAMPLE_CODE, sample_matrix

JOBS = "A @ x", "A @ 32 columns"


def record(job, name, samples, **labels):
    samples = [float(each) for each in samples]
    metrics = {"median_time_ms": 1e3 * float(np.median(samples)), "speedup_over_scipy": 2.0}
    if job in JOBS:
        labels |= {"role": "matrix @ dense", "columns": "1" if job == JOBS[0] else "32"}
        labels |= scipy_labels(name)
    labels = {"matrix": "m", "job": job, "format": name, **labels}
    return ts.PerformanceMeasurement("op", samples=samples, metrics=metrics, labels=labels)


def report_of(times, extra=(), **origin):
    """`times` has each format's samples, or the one time that all nine take."""
    records = [
        record(job, name, np.resize(samples, max(9, np.size(samples))))
        for job, (name, samples) in itertools.product(JOBS, times.items())
    ]
    analysis = ts.PerformanceMeasurement(ANALYSIS, labels={"matrix": "m", "given": "csr", **origin})
    return Report(Machine("cpu", 2, 1e9, {}), [], [*records, *extra, analysis], [])


def text_of(report):
    return " ".join(str(report).split())


@pytest.mark.parametrize(
    ("times", "best"),
    [
        ({"csr": 1.0, "rle": 0.99, "ell": 0.9}, "csr"),
        ({"csr": 1.0, "rle": 0.8}, "rle"),
        ({"csr": 1.0, "bsr": 0.6, "sell": 0.55}, "bsr"),
        ({"csr": 1.0, "bsr": 0.6, "sell": 0.4}, "sell"),
        ({"sell": 1.0, "coo": 1.1, "csr": 2.0}, "coo"),
    ],
)
def test_a_small_lead_is_a_tie_that_the_plainer_format_wins(times, best):
    assert report_of(times).best_formats == {"m": best}


@given(generators, st.sampled_from([(0.97, "csr"), (0.6, "sell")]))
def test_slow_spells_and_stalls_do_not_move_the_verdict(rng, case):
    share, best = case
    load = np.repeat(rng.choice([1, 3, 10], 8), 5)
    stalls = np.ones((2, 40))
    for own in stalls:
        own[rng.choice(40, 5)] = 50
    report = report_of({"csr": load * stalls[0], "sell": share * load * stalls[1]})
    assert report.best_formats == {"m": best}


@pytest.mark.parametrize(("times", "best"), [((0.5, 1.3), "csr"), ((0.5, 1.02), "sell")])
def test_a_format_that_loses_one_job_must_win_the_other_by_far(times, best):
    sell = [record(job, "sell", [time] * 9) for job, time in zip(JOBS, times, strict=True)]
    assert report_of({"csr": 1.0}, sell).best_formats == {"m": best}


def test_a_format_that_is_far_slower_in_any_job_does_not_tie():
    mixed = [record(job, "sell", [time] * 9) for job, time in zip(JOBS, (0.33, 3), strict=True)]
    erratic = [3, 0.9, 3, 0.9, 3, 0.9, 3, 0.9, 3]
    text = text_of(report_of({"csr": 1.0, "csc": 1.1, "coo": erratic}, mixed))
    assert "It ties with csc." in text and "coo =" not in text


def test_the_sample_matrix_is_made_by_public_code():
    assert "tensorsmith" not in SAMPLE_CODE and sample_matrix().shape == (28_800, 28_800)


@pytest.mark.parametrize("skew", [0, 1])
def test_the_forecast_of_factoring_is_the_factor_that_comes(skew):
    line = sp.diags_array([-1.0 - skew, 4, -1], offsets=[-1, 0, 1], shape=(30, 30))
    a, profiler = sp.kronsum(line, line, format="csr"), ts.SparseProfiler(ts.BenchmarkConfig.fast())
    records = profiler.profile_format_comparison(a, columns=1)
    assert records[-1].metrics["factor_entries"] == ts.factorize(a).nnz
    assert "Factoring it" in repr(records) and len(repr(records)) < 6000
    assert isinstance(records, list) and "<table" in records._repr_html_()
    singular = profiler.profile_format_comparison(a[:2].T @ a[:2], columns=1)
    assert "singular" in singular[-1].labels["not_factored"]


def test_noise_is_called_noise():
    text = text_of(report_of({"csr": 1.0, "rle": [0.3, 0.5, 2, 0.6, 3, 0.7, 1.5, 0.6, 1.2]}))
    assert "Use csr" in text
    assert "too noisy to tell whether rle" in text
    assert "noisy" not in text_of(report_of({"csr": 1.0, "rle": 1.0}))


def test_the_advice_comes_first_with_the_gain_the_cost_and_what_is_given_up():
    conversion = record("from csr to", "sell", [0.021], role="conversion", origin="csr")
    text = text_of(report_of({"csr": 2e-3, "ell": 1.9e-3, "sell": 1e-3}, [conversion]))
    parts = (
        "Use sell for many products, and csr for a few. In sell, A @ x takes 1 ms",
        "In sell it is 2.0x as fast as csr",
        "pays after about 20 products",
        "sell gives up indexing",
        "tensorsmith run",
        "b = ts.convert(a, 'sell')",
        "Median",
        "sell * 1 ms 0% 2.0x csr",
    )
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


def test_sampling_goes_on_only_for_formats_that_may_yet_win():
    def wanted(**times):
        field = {name: {"A @ x": list(np.resize(each, 9))} for name, each in times.items()}
        running = {(name, "A @ x") for name in field}
        return {name for name, _ in contest.worth_sampling(field, running)}

    assert wanted(csr=1.0, coo=3.0, sell=0.5) == set()
    assert wanted(csr=1.0, coo=3.0, sell=[0.6, 1.1, 0.9]) == {"csr", "sell"}


def test_blocks_of_one_cell_are_never_advised():
    rng = np.random.default_rng(0)
    counts = sp.random_array((300, 500), density=0.02, format="csr", rng=rng)
    profiler = ts.SparseProfiler(ts.BenchmarkConfig.fast())
    for each in profiler.profile_format_comparison(counts, columns=1, name="m"):
        if each.labels.get("format") == "bsr":
            each.samples, each.metrics["median_time_ms"] = [1e-12] * 3, 1e-9
    assert profiler.report().best_formats["m"] != "bsr"
    assert "bsr stores just what csr does" in text_of(profiler.report())


@pytest.mark.parametrize(
    ("times", "line"),
    [
        ({"csr": 1.0, "sell": 1.0}, "y = ts.matmul(a, x)"),
        ({"csr": 1.0, "sell": 0.5}, "y = ts.matmul(b, x)"),
        ({"csr": 1.0, "sell": 1.0, "tuned": 0.5}, "y = op @ x"),
    ],
)
def test_the_code_runs_as_printed_and_in_floats(tmp_path, times, line):
    np.save(path := tmp_path / f"it's {'long ' * 30}.npy", np.arange(6).reshape(2, 3))
    origin = {"given": "dense", "cast": "float64", "source": f"a = ts.read({str(path)!r})"}
    lines = str(report_of(times, **origin)).splitlines()
    first = next(at for at, each in enumerate(lines) if each.startswith("import "))
    code = lines[first : lines.index("", first)]
    exec("\n".join(code), names := {})
    assert code[-1].rstrip() == line
    assert (names["a"].dtype, names["y"].tolist()) == (np.float64, [3, 12])


def test_only_a_budget_adds_samples():
    a, profiler = sp.eye_array(50, format="csr"), ts.SparseProfiler(ts.BenchmarkConfig.fast())
    assert {len(each.samples) for each in profiler.profile_format_comparison(a)[:-1]} == {3}
    assert {len(each.samples) for each in profiler.profile_format_comparison(a, budget=0)[:-1]} == {
        3
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(contest, "worth_sampling", lambda _, running: running)
        records = profiler.profile_format_comparison(a, budget=0.1)[:-1]
    assert {len(each.samples) > 3 for each in records if each.labels["job"] == "A @ x"} >= {True}
    assert {len(each.samples) for each in records if each.labels["job"] == "x @ A"} == {3}


@pytest.mark.parametrize("budget", [-1, np.inf, np.nan, "4", True])
def test_a_bad_budget_is_refused(budget):
    with pytest.raises((ValueError, TypeError), match="budget is"):
        ts.SparseProfiler().profile_format_comparison(np.eye(2), budget=budget)
