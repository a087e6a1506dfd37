"""SciPy's direct solvers under the accelerator, against SciPy's own."""

import copy

import numpy as np
import pytest
import scipy
import scipy.integrate
import scipy.sparse as sp
import scipy.sparse.linalg as sla
from scipy.sparse.linalg import splu  # bound before any patch, as libraries do

import tensorsmith as ts
from linear_systems import DTYPES, laplacian, random_values, singular_laplacian, stokes
from support import SHARED, needs_shared, outcome, served_calls

A = sp.csc_array(laplacian(14, 13, drift=0.4))
B = np.random.default_rng(0).random((182, 6))


def compared(call, **options):
    """Asserts that it comes out as in SciPy. Gives each operation's calls served, and reasons."""
    theirs, their_warnings = outcome(call)
    with ts.accelerate(**options or {"always": True}) as on:
        ours, our_warnings = outcome(call)
    assert (type(ours), our_warnings) == (type(theirs), their_warnings)
    if sp.issparse(ours):
        ours, theirs = ours.toarray(), theirs.toarray()
    if isinstance(ours, np.ndarray):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        np.testing.assert_allclose(ours, theirs, 0, 1e4 * np.finfo(ours.dtype).eps * scale)
    else:
        assert ours == theirs
    return served_calls(on)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("format", ["csr", "csc"])
def test_spsolve(dtype, format):
    a = (A * (1 + 0.5j if dtype[0] == "c" else 1)).astype(dtype).asformat(format)
    for b in B[:, 0], B[:, :1], B[:, :2], B:
        assert compared(lambda b=b: sla.spsolve(a, b.astype(dtype)))["spsolve"][0] == 1
    with ts.accelerate(always=True):
        assert sla.spsolve(a, B.astype(dtype)).flags.f_contiguous


def test_spsolve_with_what_scipy_converts():
    wide = A.copy()
    wide.indices, wide.indptr = A.indices.astype("i8"), A.indptr.astype("i8")
    for a, b in (A.tocoo(), B), ((10 * A).astype(int), B.tolist()), (wide, B), (A, B * 1j):
        assert compared(lambda a=a, b=b: sla.spsolve(a, b))["spsolve"][0] == 1
    assert compared(lambda: sla.spsolve(A, sp.csc_array(B)))["SuperLU.solve"][0] == 6


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("trans", "NTH")
@pytest.mark.parametrize("factor", ["splu", "natural", "spilu"])
def test_solves(dtype, trans, factor):
    a = A.astype(dtype)
    a.data += 0.1 * random_values(np.random.default_rng(0), a.nnz, dtype)
    make = {"splu": splu, "natural": lambda a: splu(a, "NATURAL"), "spilu": sla.spilu}[factor]
    # SuperLU refuses a right side that is more precise than its factors.
    sides = B.astype(np.finfo(dtype).dtype)
    integers = np.arange(182, dtype="i8" if sides.dtype == "f8" else "i2")
    for b in sides[:, 0], sides[:, :1], sides, sides[:, 0].astype("f4"), integers:
        rows = compared(lambda b=b: make(a).solve(b, trans))
        assert (rows["splu"][0], rows["SuperLU.solve"][0]) == (factor == "splu", 1)


def test_the_factors_are_superlus_own():
    theirs = splu(a := A.copy())
    with ts.accelerate(always=True):
        ours = splu(a)
        a.data[:] = 0
    assert type(ours) is not sla.SuperLU and isinstance(ours, sla.SuperLU)
    assert (ours.shape, ours.nnz) == (theirs.shape, theirs.nnz)
    assert (ours.L != theirs.L).nnz == (ours.U != theirs.U).nnz == 0
    assert np.array_equal([ours.perm_r, ours.perm_c], [theirs.perm_r, theirs.perm_c])
    assert np.allclose(ours.solve(rhs=B), theirs.solve(B))
    with pytest.raises(TypeError, match="pickle"):
        copy.deepcopy(ours)


def test_an_edited_factor_does_not_change_the_solves():
    def edit_and_solve():
        lu = sla.spilu(A)
        lu.U.data[:] *= 2
        return lu.solve(B)

    compared(edit_and_solve)


def with_value(value):
    a = A.copy()
    a.data[7] = value
    return a


@pytest.mark.parametrize(
    "a",
    [
        with_value(np.nan),
        with_value(np.inf),
        sp.csc_array(singular_laplacian(14, 13)),
        sp.csc_array(A @ sp.diags_array(np.arange(182.0))),
        sp.csc_array(np.ones((182, 182))),
    ],
)
def test_doubtful_matrices_go_to_superlu(a):
    assert compared(lambda: sla.spsolve(a, B[:, 0]))["spsolve"][0] == 0
    assert compared(lambda: splu(a).solve(B))["splu"][0] == 0


@needs_shared
def test_a_real_matrix_that_is_singular_to_working_precision():
    a = sp.csc_array(ts.read(SHARED / "matrices" / "mhd1280a.mtx.gz"))
    assert "singular" in compared(lambda: sla.spsolve(a, np.ones(1280)))["spsolve"][1]


@pytest.mark.parametrize(
    "call",
    [
        lambda: splu(A).solve(B * 1j),
        lambda: splu(A.astype("f4")).solve(B),
        lambda: splu(A).solve(B[1:]),
        lambda: splu(A).solve(B[:, :0]),
        lambda: splu(A).solve(B[None]),
        lambda: splu(A).solve(B, "X"),
        lambda: splu(A).solve(B, trans="t"),
        lambda: splu(A).solve(B[:, 0].tolist()),
        lambda: splu(A).solve(np.full(182, np.nan)),
        lambda: sla.spilu(A).solve(np.full(182, np.inf)),
        lambda: sla.spsolve(A, np.full(182, np.nan)),
        lambda: sla.spsolve(A, B, permc_spec="MMD_AT_PLUS_A"),
        lambda: sla.spsolve(A, B, permc_spec="nonsense"),
        lambda: splu(A, options={"Nonsense": 1}).solve(B),
        lambda: splu(A, relax=2, panel_size=4).solve(B),
        lambda: splu(A, relax="x").solve(B),
        lambda: splu(A[:5]),
        lambda: sla.spsolve(sp.csc_array((0, 0)), np.zeros(0)),
        lambda: sla.factorized(A)(B[:, 0]),
        lambda: sla.inv(A),
    ],
)
def test_unusual_calls(call):
    compared(call)


@pytest.mark.parametrize("format", ["csr", "csc"])
@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("unit", [True, False])
def test_spsolve_triangular(format, lower, unit):
    a = (sp.tril if lower else sp.triu)(A / 4, format=format)
    for b in B[:, 0], B[:, :1], B, np.arange(182), B * 1j:
        rows = compared(lambda b=b: sla.spsolve_triangular(a, b, lower, unit_diagonal=unit))
        assert rows["spsolve_triangular"][0] == 1


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (A, B),
        (sp.tril(A, -1, format="csr"), B),
        (sp.tril(A, format="coo"), B),
        (sp.tril(A, format="csr")[:9], B),
        (sp.tril(A, format="csr"), B[1:]),
        (sp.tril(A, format="csr"), B * np.inf),
        (sp.tril(A, format="csr").astype(int), B),
        (sp.tril(A).toarray(), B),
    ],
)
def test_unusual_triangles_go_to_scipy(a, b):
    assert compared(lambda: sla.spsolve_triangular(a, b)).get("spsolve_triangular", [0])[0] == 0


def test_what_is_built_on_the_solvers():
    a, start = sp.csc_array(laplacian(14, 13)), B[:, 0]

    def integrated(method):
        options = {"jac": -a, "method": method, "t_eval": [1]}
        with np.errstate(invalid="ignore"):  # BDF subtracts from memory that it has not set
            return scipy.integrate.solve_ivp(lambda _, y: -a @ y, (0, 1), start, **options).y

    for call in (
        lambda: sla.eigsh(a, 4, sigma=1.0, v0=start, return_eigenvectors=False),
        lambda: np.sort(sla.eigs(A, 3, sigma=0, v0=start, return_eigenvectors=False).real),
        lambda: integrated("BDF"),
        lambda: integrated("Radau"),
    ):
        assert compared(call)["SuperLU.solve"][0] > 10


def test_small_systems_stay_with_scipy_and_few_solves_with_superlu():
    assert compared(lambda: splu(A).solve(B), wait=True)["splu"][0] == 0
    large = sp.csc_array(laplacian(70, 70))
    for count, served in (3, 0), (20, 4):
        rows = compared(
            lambda count=count: sum(map(sla.spilu(large).solve, np.ones((count, 4900)))), wait=True
        )
        assert rows["SuperLU.solve"][0] == served


def test_a_thin_band_keeps_superlus_factors():
    a, b = sp.csc_array(laplacian(30_000) + sp.eye_array(30_000)), np.ones((30_000, 20))
    rows = compared(lambda: splu(a).solve(b), wait=True)
    assert ("a thin band" in rows["splu"][1], rows["SuperLU.solve"][0]) == (True, 1)


def test_under_an_untested_scipy_the_first_calls_are_compared(monkeypatch):
    ts.accelerate().stop()
    monkeypatch.setattr(scipy, "__version__", "9.0.0.dev0")
    a = sp.csc_array(stokes(8))
    b, lower = np.ones(a.shape[0]), sp.tril(A, format="csr")
    for name, call in (
        ("splu", lambda: splu(a).solve(b)),
        ("spsolve", lambda: sla.spsolve(a, b)),
        ("spsolve_triangular", lambda: sla.spsolve_triangular(lower, B)),
    ):
        assert compared(lambda call=call: sum(call() for _ in range(3)))[name][0] == 2
