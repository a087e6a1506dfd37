"""`ts.factorize` and `ts.solve` on systems as users bring them."""

import pickle
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import splu

import tensorsmith as ts
from linear_systems import (
    backward_error,
    laplacian,
    rescaled,
    shuffled,
    singular_laplacian,
    stokes,
)
from support import SHARED, needs_shared, output_of, start_python, unchanged
from tensorsmith.core import memory
from tensorsmith.solvers import analysis, factor, frontal, retries, system


def rng():
    return np.random.default_rng(0)


def with_fixed_rows(a):
    """As finite elements impose a boundary's values, leaving stored zeros."""
    a = a.copy()
    a.data[: a.indptr[40]] = 0
    a.setdiag(np.where(np.arange(a.shape[0]) < 40, 1, a.diagonal()))
    return a


def arrow(size, dense_rows):
    rows = sp.csr_array(rng().random((dense_rows, size)))
    corner = size * dense_rows * sp.eye_array(dense_rows)
    return sp.block_array([[corner, rows], [rows.T, sp.eye_array(size)]])


def shifted(a, shift):
    return a - shift * sp.eye_array(a.shape[0])


SYSTEMS = {
    "2-D": (lambda: laplacian(70, 60), "cholesky"),
    "3-D": (lambda: laplacian(20, 18, 17), "cholesky"),
    "blocks": (lambda: sp.kron(laplacian(12, 12, 12), np.eye(3) + 0.1, "csr"), "cholesky"),
    "components": (lambda: sp.block_diag([laplacian(40, 40), [[1]], laplacian(9, 9)]), "cholesky"),
    "negative": (lambda: -laplacian(40, 40), "ldl"),
    "Helmholtz": (lambda: shifted(laplacian(60, 60), 3.9), "ldl"),
    "damped": (lambda: shifted(laplacian(14, 14, 14), 3 + 0.01j), "ldl"),
    "Stokes": (lambda: stokes(40), "ldl"),
    "no diagonal": (lambda: sp.kron([[0, 1], [1, 0]], laplacian(30, 30), "csr"), "ldl"),
    "convection": (lambda: laplacian(16, 16, 16, drift=0.7), "lu"),
    "strong convection": (lambda: laplacian(60, 60, drift=300), "lu"),
    "shuffled": (lambda: shuffled(laplacian(60, 60), rng()), "lu"),
    "shuffled Stokes": (lambda: shuffled(stokes(30), rng()), "lu"),
    "scaled": (lambda: rescaled(laplacian(60, 60), rng()), "lu"),
    "scaled alike": (lambda: rescaled(laplacian(60, 60), rng(), True), "cholesky"),
    "scaled Stokes": (lambda: rescaled(stokes(30), rng(), True), "ldl"),
    "scaled, shuffled": (lambda: shuffled(rescaled(laplacian(50, 50), rng()), rng()), "lu"),
    "fixed rows": (lambda: with_fixed_rows(laplacian(40, 40)), "lu"),
    "triangular": (lambda: shuffled(sp.tril(laplacian(60, 60)), rng()), "lu"),
    "tridiagonal": (lambda: laplacian(5000, drift=0.2), "lu"),
    "arrow": (lambda: arrow(3000, 40), "cholesky"),
}


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.kernels] * (name != "damped")) for name in SYSTEMS],
)
def test_no_less_accurate_than_superlu_and_with_no_more_fill(name):
    make, kind = SYSTEMS[name]
    a = sp.csc_array(make())
    f, theirs, b = ts.factorize(a), splu(a), a @ rng().standard_normal(a.shape[0])
    assert f.kind == kind
    assert backward_error(a, f.solve(b), b) <= max(6, backward_error(a, theirs.solve(b), b))
    assert (
        f.nnz
        <= (1.5 if kind == "lu" or name == "no diagonal" else 0.8) * theirs.nnz + 6 * a.shape[0]
    )


@pytest.mark.parametrize("name", ["scaled", "scaled Stokes", "scaled, shuffled"])
def test_each_equation_holds_whatever_its_scale(name):
    a = sp.csr_array(SYSTEMS[name][0]())
    x = ts.solve(a, b := abs(a).sum(axis=1) * rng().standard_normal(a.shape[0]))
    assert (np.abs(a @ x - b) / (abs(a) @ np.abs(x) + np.abs(b))).max() < 1e-9


@needs_shared
@pytest.mark.parametrize(
    ("name", "kind"),
    [("bcsstk16", "cholesky"), ("s3rmt3m3", "cholesky"), ("microgrid_jacobian", "lu")],
)
def test_real_matrices(name, kind):
    a = ts.read(SHARED / "matrices" / f"{name}.mtx.gz")
    f, b = ts.factorize(a), a @ rng().standard_normal((a.shape[0], 5))
    assert f.kind == kind
    assert backward_error(a, f.solve(b), b) < 6


@needs_shared
def test_a_real_saddle_point():
    constraints = ts.read(SHARED / "matrices" / "qp_boyd1.mtx.gz")
    a = sp.block_array([[sp.eye_array(constraints.shape[1]), constraints.T], [constraints, None]])
    assert backward_error(a, ts.solve(a, b := rng().standard_normal(a.shape[0])), b) < 32


@pytest.mark.parametrize(
    "make",
    [
        lambda: singular_laplacian(50, 50),
        lambda: singular_laplacian(50, 50).astype("f4"),
        lambda: rescaled(singular_laplacian(12, 12, 12), rng()),
        lambda: stokes(20, pinned=0),
        lambda: sp.csr_array((3, 3)),
        lambda: sp.csr_array([[1, 0], [1, 0]]),
        lambda: sp.csr_array(([1.0, 0.0], [0, 1], [0, 1, 2])),
        lambda: sp.csr_array([[1, 1, 0, 0], [2, 1, 0, 0], [3, 1, 0, 0], [1, 1, 1, 1]]),
    ],
)
def test_a_singular_matrix_is_refused(make):
    a = make()
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        ts.solve(a, a @ np.ones(a.shape[0], a.dtype))


@pytest.mark.parametrize("noise", [1e-17, 1e-38, 1e-200])
@pytest.mark.parametrize("skew", [1, 3])
def test_noise_does_not_make_a_well_conditioned_matrix_singular(noise, skew):
    generator = rng()
    for _ in range(60):
        pairs = np.kron(np.eye(4), [[0, skew], [1, 0]]) + np.diag(generator.random(8) < 0.3) / 2
        specks = np.triu(generator.choice([0, noise, 0.1], (8, 8), p=[0.6, 0.3, 0.1]))
        dense = (
            pairs + specks + specks.T * (1 if skew == 1 else generator.choice([1, noise], (8, 8)))
        )
        assert np.allclose(dense @ ts.solve(sp.csr_array(dense), np.ones(8)), 1)


@pytest.mark.parametrize("drift", [0.01, 0.1, 0.5])
def test_a_markov_chain_with_rare_states_is_singular_too(drift):
    """Its null vector is tiny at the last pivot, which therefore is not."""
    rates = -laplacian(40, 40, drift=drift)
    rates.setdiag(0)
    a = rates - sp.diags_array(rates.sum(axis=1))
    for matrix in a, a.T:
        with pytest.raises(np.linalg.LinAlgError, match="singular"):
            ts.solve(matrix, rng().standard_normal(1600))


def test_a_nearly_singular_matrix_is_solved():
    a = shifted(singular_laplacian(50, 50), -1e-12)
    assert backward_error(a, ts.solve(a, b := rng().random(2500)), b) < 6


def test_symmetry_to_rounding_is_used_but_the_answer_is_the_matrixs_own():
    a = laplacian(40, 40)
    a.data *= 1 + 1e-15 * rng().standard_normal(a.nnz)
    f, b = ts.factorize(a), rng().random(1600)
    assert f.kind == "cholesky" and backward_error(a, f.solve(b), b) < 6
    a.data[1] *= 1 + 1e-11
    assert ts.factorize(a).kind == "lu"


def test_a_poor_answer_brings_stricter_pivoting_and_then_a_refusal(monkeypatch):
    a, b = shifted(laplacian(40, 40), 4 - 1e-9), rng().random(1600)
    a = a + sp.eye_array(1600, k=1) * 0.3 * (a != 0)
    monkeypatch.setattr(retries, "_THRESHOLD", 1e-30)
    monkeypatch.setattr(frontal, "_MOST_REFINEMENTS", 0)
    monkeypatch.setattr(frontal, "_BEARABLE_ERROR", 500)
    assert backward_error(a, ts.solve(a, b), b) < 510
    monkeypatch.setattr(retries, "_STRICT_THRESHOLD", 1e-29)
    with pytest.raises(np.linalg.LinAlgError, match="backward error"):
        ts.solve(a, b)


@pytest.mark.kernels
def test_the_factor_grows_when_delayed_pivots_need_it(monkeypatch):
    monkeypatch.setattr(factor, "_AMPLE_ROOM", 0.1)
    a = stokes(30)
    assert backward_error(a, ts.solve(a, b := rng().random(a.shape[0])), b) < 6


def test_thin_children_do_not_hold_more_than_the_factor():
    a = sp.csr_array(arrow(4000, 300))
    found = analysis.analyse(a.indptr, a.indices)
    assert found.update_room < 3 * found.entries


def test_a_factor_that_cannot_fit_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr(memory, "ALWAYS_FITS", 1 << 20)
    monkeypatch.setattr(memory, "available_bytes", lambda: 12 << 20)
    with pytest.raises(ValueError, match=r"factoring this matrix needs \d.* but 12"):
        ts.factorize(laplacian(26, 26, 26))


def test_the_limit_on_entries(monkeypatch):
    monkeypatch.setattr(system, "MOST_ENTRIES", 10)
    with pytest.raises(ValueError, match="at most 10"):
        ts.factorize(laplacian(5))


@pytest.mark.parametrize("format", ["csr", "csc", "coo", "bsr", "dia", "lil"])
def test_update_takes_the_matrixs_data_and_keeps_the_ordering(format):
    a, b = laplacian(12, 9, drift=0.3).asformat(format), np.ones(108)
    f = ts.factorize(a)
    ordered = f._system.core.analysis
    analysis.kept.clear()
    a = a.tocsr() if format == "lil" else a
    a.data *= rng().uniform(0.9, 1.1, a.data.shape)
    assert backward_error(a.tocsr(), f.solve(b), b) > 1e6  # it holds a snapshot
    f.update(a.data)
    assert backward_error(a.tocsr(), f.solve(b), b) < 6
    assert f._system.core.analysis is ordered


def test_after_a_failed_update_the_factors_are_as_they_were():
    f = ts.factorize(a := laplacian(9, 9))
    before = f.solve(np.ones(81))
    for data, error in (0 * a.data, "singular"), (a.data[1:], "shape"), (a.data * np.nan, "nan"):
        with pytest.raises(ValueError, match=error):
            f.update(data)
    with pytest.raises(TypeError, match="complex128"):
        f.update(a.data * 1j)
    assert np.array_equal(f.solve(np.ones(81)), before)
    f.update(-a.data)
    assert f.kind == "ldl" and np.allclose(f.solve(np.ones(81)), -before)


def test_dtypes():
    a, b = laplacian(5, 5), np.arange(25)
    expected = np.linalg.solve(a.toarray(), b)
    for matrix, sides, dtype in (
        (a.astype("i1"), b, "f8"),
        (a.astype("f4"), b.astype("f4"), "f4"),
        (a.astype("f4"), b * 1.0, "f8"),
        (a, b + 0j, "c16"),
        (a.toarray(), b.tolist(), "f8"),
        (ts.convert(a, "ell"), b.astype(">f8"), "f8"),
    ):
        x = ts.solve(matrix, sides)
        assert x.dtype == dtype and np.allclose(x, expected, 1e-4)
    assert np.allclose(ts.solve(a, b * (1 + 2j)), expected * (1 + 2j))
    assert ts.factorize(a.astype("f4")).solve(b * 1.0).dtype == "f4"


def test_shapes_of_right_sides():
    f, b = ts.factorize(a := laplacian(6, 6)), rng().random((36, 70))
    for sides in b, b[:, :1], b[::-1, ::3], np.asfortranarray(b), b[:, :0], 0 * b:
        with unchanged(sides):
            assert np.allclose(a @ f.solve(sides), sides)
    assert np.allclose(a @ f.solve(sp.eye_array(36)), np.eye(36))
    assert ts.solve(sp.csr_array((0, 0)), np.zeros((0, 5))).shape == (0, 5)
    assert ts.factorize(sp.csr_array((0, 0))).slogdet() == (1, 0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: ts.factorize(a[:2]), ValueError, r"\(2, 4\), expected a square"),
        (lambda a: ts.solve(a, np.ones(3)), ValueError, r"b has shape \(3,\)"),
        (lambda a: ts.solve(a, np.ones((4, 1, 1))), ValueError, "b has shape"),
        (lambda a: ts.solve(a, [1, 2, np.inf, 4]), ValueError, "b holds inf"),
        (lambda a: ts.solve(sp.tril(a), [1, 2, np.nan, 4]), ValueError, "b holds nan"),
        (lambda a: ts.solve(a * 1e-300, np.full(4, 1e300)), ValueError, "beyond the range"),
        (lambda a: ts.factorize(a * np.inf), ValueError, r"inf at \(0, 0\)"),
        (lambda a: ts.factorize(a).solve(np.ones(4), "C"), ValueError, "trans is 'C'"),
        (lambda a: ts.solve(a, list("abcd")), TypeError, "expected numbers"),
        (lambda a: ts.factorize("a"), TypeError, "expected numbers"),
        (lambda a: ts.factorize(a.astype(np.longdouble)), TypeError, "not supported"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call(laplacian(4))


def test_a_broken_index_is_named():
    a = laplacian(5)
    a.indices[3] = 77
    with pytest.raises(ValueError, match="77"):
        ts.factorize(a)


@pytest.mark.parametrize("scale", [1e-300, 1e-150, 1e150, 1e300])
def test_extreme_scales(scale):
    for a in laplacian(9, 9), laplacian(9, 9, drift=0.5), stokes(6):
        b = rng().random(a.shape[0])
        assert np.allclose(ts.solve(a * scale, b * scale), np.linalg.solve(a.toarray(), b))


def test_python_threads_share_one_factorization():
    f, b = ts.factorize(laplacian(90, 90)), rng().random((16, 8100))
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(f.solve, b)), list(map(f.solve, b)))


def test_pickling_and_recording():
    with ts.profile() as run:
        f = ts.factorize(a := laplacian(9, 9))
        x = f.solve(np.ones(81))
        f.update(a.data)
    assert np.array_equal(pickle.loads(pickle.dumps(f)).solve(np.ones(81)), x)
    assert all(name in str(run.report()) for name in ("factorize", "solve", "update"))
    assert "cholesky" in repr(f)


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
def test_ctrl_c_stops_a_long_factorization():
    child = start_python(
        """
        import functools, signal, numpy as np, scipy.sparse as sp, tensorsmith as ts
        from tensorsmith.solvers import factor

        def cube(side):
            line = sp.diags_array([-1.5, 2, -0.5], offsets=[-1, 0, 1], shape=(side, side))
            return functools.reduce(sp.kronsum, [line] * 3)

        def announcing(*arguments, launch=factor.launch_stoppable):
            print(flush=True)
            return launch(*arguments)

        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        ts.solve(cube(20), np.ones(8000))
        ts.set_num_threads(1)
        factor.launch_stoppable = announcing
        try:
            ts.factorize(cube(64))
        except KeyboardInterrupt as error:
            graph = error.__traceback__
            while "words" not in graph.tb_frame.f_locals:
                graph = graph.tb_next
            print("stopped", graph.tb_frame.f_locals["words"][0])
        print(np.allclose(cube(9) @ ts.solve(cube(9), np.ones(729)), 1))
        """
    )
    child.stdout.readline()
    time.sleep(0.1)
    child.send_signal(signal.SIGINT)
    assert output_of(child).split() == ["stopped", "-1", "True"]
