import itertools
import pickle
import re
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as solvers
from hypothesis import given
from hypothesis import strategies as st

import tensorsmith as ts
from support import (
    arrays_for_format,
    assert_same,
    dense_arrays,
    dense_of,
    forced_threads,
    generators,
    peak_bytes,
    product_of_entries,
    stored_positions,
    teams,
    unchanged,
    values,
    with_inf_and_nan,
)
from tensorsmith.sparse.coding import Encoder
from tensorsmith.sparse.formats import registry
from tensorsmith.sparse.formats.candidate import Candidate
from tensorsmith.sparse.formats.rle import Rle
from tensorsmith.tuning import search
from tensorsmith.tuning.plan import Plan


def poisson(side):
    line = sp.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(side, side), format="csr")
    return sp.kronsum(line, line, format="csr")


def scattered(shape, count, seed=0):
    rng = np.random.default_rng(seed)
    positions = rng.integers(shape, size=(count, 2)).T.astype(np.int32)
    return sp.csr_array((rng.integers(1, 2**30, count).astype(float), positions), shape=shape)


# For each coding, values that it holds, and values that it just fails to. Sums of all stay exact.
RECODINGS = {
    "constant": lambda data: np.full_like(data, 3),
    "all but one equal": lambda data: np.append(np.full(len(data), 3.0)[1:], data[:1] + 9),
    "table": lambda data: data,
    "float32": lambda data: data + np.arange(len(data)),
    "beyond float32": lambda data: data + np.arange(len(data)) + 2.0**24,
}


@pytest.mark.kernels
@pytest.mark.parametrize("name", [None, *ts.formats()])
@given(data=st.data(), rng=generators, team=teams)
def test_every_format_and_coding_multiplies_as_csr_does(name, data, rng, team):
    a = data.draw(arrays_for_format(name))
    original = a.data.copy()

    def recoded():
        new = RECODINGS[data.draw(st.sampled_from(list(RECODINGS)))](original)
        return original * rng.integers(3) if name == "symmetric" else new

    a.data = recoded()
    with forced_threads(team), unchanged(a):
        op = ts.tune(a, format=name, columns=data.draw(st.sampled_from([1, (1, 3), 3])))
    assert name in (None, op.format)
    for _ in range(2):
        summed = a.tocoo(copy=True).tocsr()
        extra = data.draw(st.sampled_from([(), (), (1,), (3,), (4,)]))
        x = data.draw(dense_arrays((a.shape[1], *extra), float))
        left = data.draw(dense_arrays((*extra, a.shape[0]), float))
        spoiled = with_inf_and_nan(rng, x)
        with forced_threads(team):
            assert_same(op @ x, dense_of(a) @ x)
            assert_same(op @ spoiled, product_of_entries(summed, spoiled))
            assert_same(left @ op, left @ dense_of(a))
            assert_same(dense_of(op.tocsr()), dense_of(a))
            assert stored_positions(op.tocsr()) == stored_positions(a)
            a.data = recoded()
            op.update(a.data)


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    ("distinct", "coding"), [(1, "all equal"), (255, "a table"), (256, "indices$|float32 values")]
)
def test_codings_are_lossless_to_the_bit(dtype, distinct, coding):
    pool = np.array([0.5, -0.0, np.inf, np.nan, 1e-40, *range(1, 300)], np.float32)[:distinct]
    a = sp.csr_array((np.resize(pool, 1000).astype(dtype), np.arange(1000), np.arange(1001)))
    a.indices, a.indptr = a.indices.astype(np.int32), a.indptr.astype(np.int32)
    with forced_threads(3):
        op = ts.tune(a, budget=60)
        assert any(re.search(coding, trial.plan) for trial in op.report.choices[0].trials)
        assert distinct < 256 or "table" not in str(op.report)
        for name in ("csr", "sell", "dia"):
            assert_same(ts.tune(a, format=name) @ np.ones(1000, dtype), a.data)


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("name", "make", "plan"),
    [
        (
            "dia",
            lambda: poisson(60) + sp.vstack([np.ones((2, 3600)), sp.csr_array((3598, 3600))]),
            "dia + csr",
        ),
        (
            "sell",
            lambda: sp.vstack([scattered((900, 5000), 3000), scattered((2, 5000), 3000)]),
            "sell + csr",
        ),
        (
            "csr",
            lambda: sp.hstack([sp.csr_array((900, 10**5)), scattered((900, 900), 20_000)]),
            "csr, 16-bit",
        ),
        ("csr", lambda: scattered((300, 10**5), 9000), "csr"),
        ("symmetric", lambda: poisson(300), "symmetric, 16-bit"),
        ("coo", lambda: scattered((600_000, 200_000), 1_500_000), "coo, in tiles"),
    ],
)
def test_mixed_and_wide_forms(name, make, plan):
    a, rng = sp.csr_array(make()), np.random.default_rng(0)
    x = values(rng, a.shape[1], float)
    with forced_threads(3):
        op = ts.tune(a, format=name)
        assert op.report.choices[0].winner.plan.startswith(plan)
        assert_same(op @ x, a @ x)
        spoiled = with_inf_and_nan(rng, x)
        assert_same(op @ spoiled, a @ spoiled)
        op.update(2 * a.data)
        assert_same(op @ x, 2 * a @ x)


@pytest.mark.parametrize("name", ["csr", "csc", "coo", "bsr", "dia"])
def test_the_operator_is_a_snapshot_that_updates_in_the_order_of_data(name):
    a = sp.csr_array(np.triu(np.arange(1.0, 25).reshape(4, 6))).asformat(name)
    op, before, x = ts.tune(a), a.toarray(), np.arange(4.0)
    transposed = op.T
    a.data[...] = np.arange(a.data.size).reshape(a.data.shape)
    assert_same(transposed @ x, before.T @ x)
    op.update(a.data)
    after = a.toarray()
    a.data[...] = 0
    assert_same(op @ np.ones(6), after.sum(axis=1))
    assert_same(transposed @ x, after.T @ x)
    with pytest.raises(ValueError, match="shape"):
        op.update(np.ones(99))
    with pytest.raises(TypeError, match="complex"):
        op.update(a.data * 1j)
    assert_same(op.tocsr().toarray(), after)


def test_adjoints_and_the_linear_operator_interface():
    rng = np.random.default_rng(0)
    dense, x, z = (values(rng, shape, complex) for shape in [(4, 6), (6, 3), (4, 3)])
    op = pickle.loads(pickle.dumps(ts.tune(sp.csr_array(dense), format="csr")))
    assert isinstance(op, solvers.LinearOperator)
    for view, matrix, right, left in [
        (op, dense, x, z),
        (op.T, dense.T, z, x),
        (op.H, dense.T.conj(), z, x),
        (op.H.T, dense.conj(), x, z),
    ]:
        assert view.shape == matrix.shape
        assert_same(view.matmat(right), matrix @ right)
        assert_same(view.rmatmat(left), matrix.T.conj() @ left)
        assert_same(view.matvec(right[:, 0]), matrix @ right[:, 0])
        assert_same(view.matvec(right[:, :1]), matrix @ right[:, :1])
        assert_same(view.rmatvec(left[:, 0]), matrix.T.conj() @ left[:, 0])
        assert_same(left.T @ view, left.T @ matrix)
        assert_same(view.dot(right.real), matrix @ right.real)
        assert_same((2 * view.H @ view) @ right, 2 * matrix.T.conj() @ matrix @ right)
        assert_same((view @ sp.csr_array(right)).toarray(), matrix @ right)
        assert_same(view.tocsr().toarray(), matrix)
        assert_same(view.diagonal(1), matrix.diagonal(1))
    for bad in (np.ones(5), np.ones((6, 2, 2)), 2.0):
        with pytest.raises(ValueError, match="cannot multiply"):
            op @ bad
    with pytest.raises(ValueError, match="a vector of 6 rows"):
        op.matvec(x)


def test_the_transpose_is_prepared_only_when_used(monkeypatch):
    made, choose = [], search.Search.choose
    monkeypatch.setattr(search.Search, "choose", lambda *given: made.append(1) or choose(*given))
    op = ts.tune(scattered((50, 40), 200))
    op.T, op.H, op @ np.ones(40)
    assert len(made) == 1
    op.T @ np.ones(50), op.rmatvec(np.ones(50))
    assert len(made) == 2


def test_other_dtypes_promote_as_in_scipy():
    counts = sp.csr_array(np.arange(12).reshape(3, 4))
    op = ts.tune(counts, format="csr")
    for x in (np.ones(4, int), np.full(4, 0.5, np.float32), [1, 2, 3, 4]):
        assert_same(op @ x, counts @ x)
    op.update(2 * counts.data)
    assert_same(op @ np.full(4, 0.5), counts @ np.ones(4))
    with pytest.raises(ValueError, match="holds 200"):
        ts.tune(counts.astype(np.int8), calls=1).update(200 * counts.data)
    nearly = sp.csr_array(np.array([[1, 1], [1 + 2**-22, 1]], np.float32))
    assert ts.tune(nearly, symmetric=True) @ np.ones(2) == pytest.approx(2)


def test_symmetry_to_rounding_is_pointed_out_and_used_only_on_request():
    a = poisson(40)
    a.data[1] *= 1 + 1e-15
    x = np.eye(1600)[1]
    assert "symmetric=True" in str(ts.tune(a, budget=60).report)
    assert_same(ts.tune(a) @ x, a @ x)
    with pytest.raises(ValueError, match="not symmetric"):
        ts.tune(a, format="symmetric")
    op = ts.tune(a, format="symmetric", symmetric=True)
    assert_same(op @ x, poisson(40) @ x)
    a.data[1] = 5
    for refused in (lambda: op.update(a.data), lambda: ts.tune(a, symmetric=True)):
        with pytest.raises(ValueError, match=r"\(0, 1\) is 5.0"):
            refused()
    assert_same(op @ x, poisson(40) @ x)


def time_plans_by(monkeypatch, cost):
    """Replace the clock's verdict, so that a test can say which plan is fastest."""
    monkeypatch.setattr(
        search.Search,
        "_samples",
        lambda _, new, old, *rest: ([1e-12 * cost(new)], [1e-12 * cost(old)]),
    )


@pytest.mark.parametrize("fastest", ["symmetric", "dia", "sell"])
def test_the_fastest_wins_and_survives_an_update_that_breaks_symmetry(monkeypatch, fastest):
    time_plans_by(monkeypatch, lambda plan: 1 if plan.candidate.format == fastest else 10)
    a, x = poisson(40), np.arange(1600.0)
    op = ts.tune(a, budget=60)
    assert op.format == fastest
    assert {trial.format for trial in op.report.choices[0].trials} >= {
        "csr",
        "bsr",
        "dia",
        "ell",
        "rle",
    }
    assert "10.0 times as fast as plain csr" in str(op.report)
    assert f"after {op.report.break_even:,} products" in str(op.report)
    assert_same(op.T @ x, a.T @ x)
    a.data = np.arange(a.nnz, dtype=float)
    op.update(a.data)
    assert_same(op @ x, a @ x)
    assert_same(op.T @ x, a.T @ x)


@pytest.mark.parametrize("fastest", ["csr", "dia", "sell"])
def test_the_clock_finds_the_one_plan_that_is_not_held_up(monkeypatch, fastest):
    multiply = Plan.multiply

    def held_up(plan, *operands):
        if plan.candidate.format != fastest:
            time.sleep(0.003)  # hundreds of products, so no load on the machine can hide it
        return multiply(plan, *operands)

    monkeypatch.setattr(Plan, "multiply", held_up)
    op = ts.tune(poisson(40), budget=60)
    (choice,) = op.report.choices
    assert op.format == fastest
    assert all(
        t.seconds > 2 * choice.winner.seconds
        for t in choice.trials
        if t.seconds and t.format != fastest
    )


def test_a_new_format_needs_only_its_module_and_an_entry(monkeypatch):
    class Runs(Rle):
        name = "runs"

    class RunsCandidate(Candidate):
        storage = Runs

        @classmethod
        def propose(cls, survey, for_vectors):
            return cls(for_vectors, survey.csr.nnz)

    monkeypatch.setitem(registry.CANDIDATES, "runs", RunsCandidate)
    monkeypatch.setitem(registry.REGISTRY, "runs", Runs)
    time_plans_by(monkeypatch, lambda plan: 1 if plan.candidate.format == "runs" else 10)
    a, x = poisson(40), np.arange(1600.0)
    for matrix in ts.convert(a, "runs"), ts.tune(a, format="runs"), ts.tune(a, budget=60):
        assert matrix.format == "runs"
        assert_same(matrix @ x, a @ x)


@pytest.mark.parametrize(
    ("options", "reason"), [({"calls": 5}, "5 products"), ({"budget": 0}, "budget")]
)
def test_tuning_that_cannot_pay_is_skipped(options, reason):
    op = ts.tune(poisson(40), **options)
    (choice,) = op.report.choices
    assert (op.format, len(choice.trials), op.report.break_even) == ("csr", 1, None)
    assert reason in choice.reason


def test_the_budget_stops_the_search(monkeypatch):
    ticks = itertools.count(search.clock())
    monkeypatch.setattr(search, "clock", lambda: next(ticks))
    assert "out of time" in str(ts.tune(poisson(40), budget=3.9).report)


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("parts", "coding"), [(1, "constant"), (15, "table"), (17, "plain"), (300, "plain")]
)
def test_complex_values_are_coded_by_their_pairs_of_parts(parts, coding):
    pool = np.random.default_rng(0).random(parts)
    numbers = np.resize((pool[:, None] - 1j * pool[:20]).ravel(), 6000)
    a = sp.csr_array((numbers, np.arange(6000), np.arange(6001)))
    assert Encoder(numbers).first_of("constant", "table").name == coding
    for name in "dia", "sell":
        assert_same(ts.tune(a, format=name) @ np.ones(6000, complex), numbers)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_peak_memory_stays_under_three_times_the_matrix(monkeypatch, dtype):
    time_plans_by(monkeypatch, lambda plan: 1 if plan.candidate.compressed else 2)
    a = scattered((20_000, 20_000), 400_000).astype(dtype)
    csr_bytes = a.data.nbytes + a.indices.nbytes + a.indptr.nbytes
    assert peak_bytes(lambda: ts.tune(a, budget=60)) < 3 * csr_bytes


def test_bits_repeat_across_python_threads():
    a = scattered((3000, 2000), 60_000) / 7
    op, x = ts.tune(a), np.random.default_rng(0).random(3000)
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: (op @ (op.T @ x)).tobytes(), range(64)))) == 1


def test_scipys_solvers_take_it():
    a, b = poisson(20), np.ones(400)
    op = ts.tune(a)
    for solver in (solvers.cg, solvers.gmres, solvers.bicg):
        x, status = solver(op, b, rtol=1e-10)
        assert status == 0
        np.testing.assert_allclose(a @ x, b, atol=1e-7)
    largest = np.linalg.eigvalsh(a.toarray())[-1]
    assert solvers.eigsh(op, k=1)[0] == pytest.approx(largest)
    tall = scattered((60, 40), 500)
    expected = np.linalg.svd(tall.toarray(), compute_uv=False)[:3]
    assert sorted(solvers.svds(ts.tune(tall), k=3)[1], reverse=True) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"format": "dense"}, ValueError),
        ({"columns": 0}, ValueError),
        ({"columns": []}, ValueError),
        ({"columns": itertools.count(1)}, ValueError),
        ({"columns": "3"}, TypeError),
        ({"budget": float("nan")}, ValueError),
        ({"budget": "1"}, TypeError),
        ({"calls": -1}, ValueError),
        ({"symmetric": "yes"}, TypeError),
    ],
)
def test_bad_options(options, error):
    with pytest.raises(error, match=next(iter(options))):
        ts.tune(poisson(3), **options)
