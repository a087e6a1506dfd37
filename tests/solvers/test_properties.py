"""The solver against dense LAPACK, and its orderings against elimination on a dense pattern."""

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse as sp
from hypothesis import assume, given
from hypothesis import strategies as st

import tensorsmith as ts
from linear_systems import DTYPES, at_small_scale, backward_error, random_values
from support import forced_threads, generators, teams, unchanged
from tensorsmith.solvers import analysis, fill, frontal, graph, ordering, pattern
from tensorsmith.solvers.triangular import Triangle
from tensorsmith.sparse.formats.csr import Csr
from tensorsmith.testing import solvable_systems

pytestmark = pytest.mark.kernels
transpositions = st.sampled_from("NTH")


def oriented(a, trans):
    return {"N": a, "T": a.T, "H": a.conj().T}[trans]


def assert_as_lapack(a, b, trans, tolerance):
    dense = a.toarray().astype(np.result_type(a.dtype, "f8"))
    with unchanged(a, b):
        f = ts.factorize(a)
        x = f.solve(b, trans)
    expected = np.linalg.solve(oriented(dense, trans), b)
    assert (x.shape, x.dtype, f.shape, f.dtype) == (b.shape, a.dtype, a.shape, a.dtype)
    assert np.abs(x - expected).max() <= tolerance * np.abs(expected).max()
    assert backward_error(oriented(sp.csr_array(a), trans), x, b) < 16
    sign, logarithm = np.linalg.slogdet(dense)
    assert np.allclose(f.slogdet(), (sign, logarithm), tolerance, tolerance * len(b))
    return f


@pytest.mark.parametrize("dtype", DTYPES)
@given(data=st.data(), trans=transpositions, team=teams)
def test_solvable_systems(dtype, data, trans, team):
    a, b = data.draw(solvable_systems(dtype=dtype))
    assume(np.abs(b[b != 0]).min(initial=1) > 1e-20)
    with at_small_scale(), forced_threads(team):
        assert_as_lapack(a, b, trans, 1000 * np.finfo(dtype).eps)


@st.composite
def hard_matrices(draw, dtype):
    """With no dominant entries, so that pivots fail and are delayed."""
    rng, size = draw(generators), draw(st.integers(1, 60) | st.integers(100, 330))
    density = draw(st.sampled_from([2 / size, 4 / size, 0.1, 1]))
    dense = random_values(rng, (size, size), dtype) * (rng.random((size, size)) < density)
    dense[np.arange(size), rng.permutation(size)] += 1
    kind = draw(st.sampled_from(["general", "pattern", "symmetric", "hermitian", "definite"]))
    if kind == "pattern":
        dense = random_values(rng, dense.shape, dtype) * (dense + dense.T != 0)
    elif kind != "general":
        dense = dense + (dense.T if kind == "symmetric" else dense.conj().T)
    if kind == "definite":
        dense += (1 - np.linalg.eigvalsh(dense)[0]) * np.eye(size, dtype=dtype)
    elif draw(st.booleans()):
        dense[np.diag_indices(size)] *= rng.random(size) < draw(st.sampled_from([0, 0.5]))
    return dense, kind


@pytest.mark.parametrize("dtype", DTYPES)
@given(data=st.data(), trans=transpositions, team=teams, zeros=st.sampled_from([0, 90]))
def test_matrices_that_need_pivoting(dtype, data, trans, team, zeros):
    dense, kind = data.draw(hard_matrices(dtype))
    rng, rounding = data.draw(generators), np.finfo(dtype).eps
    assume((condition := np.linalg.cond(dense.astype("c16"))) < 1e-3 / rounding)
    b = random_values(rng, (len(dense), *data.draw(st.sampled_from([(), (7,)]))), dtype)
    with at_small_scale(zeros), forced_threads(team):
        f = assert_as_lapack(sp.csr_array(dense), b, trans, 100 * condition * rounding)
    is_hermitian = np.array_equal(dense, dense.conj().T)
    if is_hermitian and np.linalg.eigvalsh(dense)[0] > 0:
        assert f.kind == "cholesky"
    else:
        assert f.kind == ("ldl" if is_hermitian or np.array_equal(dense, dense.T) else "lu"), kind


@pytest.mark.parametrize("dtype", DTYPES)
@given(data=st.data(), trans=transpositions)
def test_the_factor_is_right_without_refinement(dtype, data, trans):
    """Refinement would hide a small fault."""
    dense, _ = data.draw(hard_matrices(dtype))
    assume(np.linalg.cond(dense.astype("c16")) < 1e-3 / np.finfo(dtype).eps)
    a, b = sp.csr_array(dense), random_values(data.draw(generators), len(dense), dtype)
    with at_small_scale(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(frontal, "_GOOD_ERROR", np.inf)
        patch.setattr(frontal, "_BEARABLE_ERROR", np.inf)
        assert backward_error(oriented(a, trans), ts.factorize(a).solve(b, trans), b) < 5000


@given(hard_matrices("f8"), generators)
def test_the_bits_do_not_depend_on_the_threads(matrix, rng):
    assume(np.linalg.cond(matrix[0]) < 1e12)
    a, b, answers = sp.csr_array(matrix[0]), rng.random(len(matrix[0])), set()
    for team in 1, 2, 5:
        with at_small_scale(), forced_threads(team):
            answers.add(ts.solve(a, b).tobytes())
    assert len(answers) == 1


@given(generators, st.integers(2, 80), st.sampled_from([0.05, 0.3, 1]), st.booleans())
def test_a_repeated_row_is_singular(rng, size, density, is_symmetric):
    dense = rng.standard_normal((size, size)) * (rng.random((size, size)) < density) + np.eye(size)
    dense = dense + dense.T if is_symmetric else dense
    kept = np.append(np.arange(size), rng.integers(size))
    dense = dense[np.ix_(kept, kept)]
    if not is_symmetric:
        dense[:, -1] = rng.standard_normal(size)[kept]
    with at_small_scale(), pytest.raises(np.linalg.LinAlgError, match="singular"):
        ts.factorize(sp.csr_array(dense))


@st.composite
def patterns(draw):
    rng, size = draw(generators), draw(st.integers(1, 400))
    points = rng.random((size, draw(st.integers(1, 3))))
    reach = draw(st.sampled_from([0.02, 0.1, 0.2]))
    dense = np.abs(points[:, None] - points).max(axis=2) < reach
    dense[rng.integers(size, size=draw(st.integers(0, 2)))] = True
    twins = rng.permutation(np.arange(size).repeat(draw(st.integers(1, 2))))
    return sp.csr_array((dense | dense.T)[np.ix_(twins, twins)])


def filled(a, order):
    dense = a.toarray()[np.ix_(order, order)]
    for pivot in range(len(order)):
        later = pivot + 1 + np.flatnonzero(dense[pivot + 1 :, pivot])
        if later.size:
            dense[later, later[0]] = True
    return np.tril(dense)


@given(patterns(), teams, st.sampled_from([0, 90]))
def test_the_fronts_hold_all_the_fill(a, team, zeros):
    with at_small_scale(zeros), forced_threads(team):
        found = analysis.analyse(a.indptr, a.indices)
    assert sorted(found.order) == list(range(a.shape[0]))
    held = np.eye(a.shape[0], dtype=bool)
    for first, pivots, at, length, *_ in found.fronts:
        own = np.arange(first, first + pivots)
        held[np.ix_(np.append(own, found.borders[at : at + length]), own)] = True
    assert not (filled(a, found.order) & ~held).any()
    assert np.tril(held).sum() == found.entries


def exact_minimum_degree(a):
    dense, order = a.toarray(), []
    for _ in range(len(dense)):
        degrees = dense.sum(axis=0) + np.where(dense.diagonal(), 0, np.inf)
        order.append(pivot := degrees.argmin())
        dense[np.ix_(dense[pivot], dense[pivot])] = True
        dense[pivot] = dense[:, pivot] = False
    return order


@given(patterns().filter(lambda a: a.shape[0] < 250))
def test_minimum_degree_is_nearly_as_good_as_the_exact_one(a):
    whole = graph.plain_graph(a.indptr, a.indices)
    found = ordering.order_vertices(whole, dissects=False)
    assert filled(a, found.order).sum() <= 1.3 * filled(a, exact_minimum_degree(a)).sum()
    counted = fill.fill_of(whole, found)
    entries = counted.pivots * (counted.pivots + 1) // 2 + counted.pivots * counted.border_weights
    assert entries.sum() <= 1.1 * filled(a, found.order).sum()


@given(generators, st.integers(1, 60), st.sampled_from([0.05, 0.3, 1]), st.booleans())
def test_the_matching_has_the_largest_product(rng, size, density, has_ties):
    sizes = (
        rng.integers(1, 3, (size, size)) * 1.0 if has_ties else rng.lognormal(0, 3, (size, size))
    )
    is_stored = rng.random((size, size)) < density
    is_stored[np.arange(size), rng.permutation(size)] = True
    a = Csr.wrap(sp.csr_array(sizes * is_stored))
    rows = pattern._matched_rows(a, a.data, pattern.row_peaks(a.indptr, a.data))
    gains = np.where(is_stored, np.log(sizes), -np.inf)
    best = gains[scipy.optimize.linear_sum_assignment(gains, maximize=True)].sum()
    assert sorted(rows) == list(range(size))
    assert np.isclose(gains[rows, np.arange(size)].sum(), best)


@pytest.mark.parametrize("dtype", DTYPES)
@given(data=st.data(), by_rows=st.booleans(), is_lower=st.booleans(), is_unit=st.booleans())
def test_triangles(dtype, data, by_rows, is_lower, is_unit):
    a, b = data.draw(solvable_systems(dtype=dtype, kinds="triangular", formats="csr"))
    a = a if is_lower else a.T.tocsr()
    dense = a.toarray() if by_rows else a.toarray().T
    if is_unit:
        np.fill_diagonal(dense, 1)
    x = Triangle(Csr.wrap(a), by_rows, is_lower == by_rows, is_unit).solve(b)
    assert backward_error(sp.csr_array(dense), x, b) < 16
