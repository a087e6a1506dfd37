import itertools
from unittest import mock

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import tensorsmith as ts
from support import (
    KINDS,
    RARE_DTYPES,
    SCIPY_CORE,
    assert_same,
    assert_same_arrays,
    assert_sound,
    build,
    dense_arrays,
    dense_of,
    entries,
    exact_arrays,
    forced_threads,
    generators,
    peak_bytes,
    product_of_entries,
    sizes,
    stored_positions,
    teams,
    unchanged,
    values,
    with_inf_and_nan,
)
from tensorsmith.products import spgemm
from tensorsmith.sparse import spmm

pytestmark = pytest.mark.kernels


def check_dense_product(data, dtype, index, widths, formats=SCIPY_CORE):
    a = data.draw(exact_arrays(dtype=dtype, index=index, formats=formats))
    width, dense_first = data.draw(widths), data.draw(st.booleans())
    extra = () if width is None else (width,)
    shape = (*extra, a.shape[0]) if dense_first else (a.shape[1], *extra)
    x = data.draw(dense_arrays(shape, dtype))
    with forced_threads(data.draw(teams)), unchanged(a, x):
        result = ts.matmul(x, a) if dense_first else ts.matmul(a, x)
    assert_same(result, x @ dense_of(a) if dense_first else dense_of(a) @ x)
    assert_same(result, x @ a.copy().tocsr() if dense_first else a.copy().tocsr() @ x)


@pytest.mark.parametrize(("dtype", "index"), KINDS)
@given(data=st.data())
def test_vector_products(dtype, index, data):
    check_dense_product(data, dtype, index, st.sampled_from([None, 0, 1]))


@pytest.mark.parametrize("name", SCIPY_CORE)
@given(data=st.data())
def test_block_products_of_any_width(name, data):
    widths = st.integers(2, 70) | st.sampled_from([2, 3, 8, 32, 33, 129, 200])
    check_dense_product(data, "float64", "int32", widths, [name])


@pytest.mark.parametrize(("dtype", "index"), KINDS[1:])
@given(data=st.data())
def test_block_products_in_other_dtypes(dtype, index, data):
    check_dense_product(data, dtype, index, st.integers(5, 8))


@pytest.mark.parametrize("dtype", RARE_DTYPES)
@given(data=st.data())
def test_vector_products_in_the_remaining_dtypes(dtype, data):
    check_dense_product(data, dtype, "int32", st.none(), ["csr"])


@given(data=st.data())
def test_operands_too_large_for_the_caches_go_by_panels(data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spmm, "_SMALL_BYTES", 0)
        patch.setattr(spmm, "_CACHED_BYTES", 0)
        patch.setattr(spmm, "_is_scattered", lambda *_: True)
        check_dense_product(data, "float64", "int32", st.integers(2, 70), ["csr", "csc"])


@given(exact_arrays(), generators, st.sampled_from([(), (3,), (32,)]), teams)
def test_only_stored_entries_meet_inf_and_nan(a, rng, extra, team):
    x = with_inf_and_nan(rng, values(rng, (a.shape[1], *extra), float))
    with forced_threads(team):
        assert_same(ts.matmul(a, x), product_of_entries(a, x))


@pytest.mark.parametrize(("dtype", "index"), KINDS)
@given(data=st.data(), shape=st.tuples(sizes, sizes, sizes), team=teams)
def test_sparse_products(dtype, index, data, shape, team):
    formats = SCIPY_CORE if dtype == "float64" else ["csr"]
    a = data.draw(exact_arrays(shape[:2], dtype, index, formats))
    b = data.draw(exact_arrays(shape[1:], dtype, "int32", formats))
    with forced_threads(team), unchanged(a, b):
        product = ts.matmul(a, b)
    assert_sound(product, "csr")
    assert_same(dense_of(product), dense_of(a) @ dense_of(b))
    pairs = itertools.product(stored_positions(a), stored_positions(b))
    reached = {(i, j) for (i, k), (inner, j) in pairs if k == inner}
    assert stored_positions(product) == reached
    assert product.nnz == len(reached)
    assert product.indices.dtype == product.indptr.dtype == np.int32


@given(data=st.data(), shape=st.tuples(sizes, sizes, sizes), team=teams)
def test_a_products_rows_are_in_scipys_order(data, shape, team):
    a, b = (data.draw(exact_arrays(each, formats=["csr"])) for each in (shape[:2], shape[1:]))
    with forced_threads(team):
        product = ts.matmul(a, b)
    product.eliminate_zeros()  # as SciPy does with values that cancel
    assert_same_arrays(product, a @ b)


@given(generators, st.sampled_from([1, 3, 40, 100]), st.sampled_from([0.02, 0.2, 0.7]), teams)
def test_so_are_rows_that_fill_up_long_before_their_last_product(rng, width, density, team):
    a, b = (
        sp.csr_array(values(rng, shape, float) * (rng.random(shape) < share))
        for shape, share in [((7, 300), 0.6), ((300, width), density)]
    )
    with forced_threads(team):
        product = ts.matmul(a, b)
    product.eliminate_zeros()
    assert_same_arrays(product, a @ b)


@pytest.mark.parametrize(("dtype", "index"), KINDS[:3])
@given(data=st.data(), rng=generators, team=teams, is_first=st.booleans())
def test_a_diagonal_operand_is_a_scaling(dtype, index, data, rng, team, is_first):
    shapes, is_tidy = st.tuples(*[st.integers(1, 40)] * 2), data.draw(st.booleans())
    matrix = data.draw(exact_arrays(shapes, dtype, index, ["csr"], canonical=is_tidy))
    size = matrix.shape[0 if is_first else 1]
    places = np.arange(size)
    diagonal = build("csr", (size, size), places, places, values(rng, size, dtype), index)
    a, b = (diagonal, matrix) if is_first else (matrix, diagonal)
    general = mock.patch.object(spgemm, "multiply_sound", wraps=spgemm.multiply_sound)
    with forced_threads(team), unchanged(a, b), general as multiply_in_general:
        product = ts.matmul(a, b)
    assert_sound(product, "csr")
    assert stored_positions(product) == stored_positions(matrix)
    assert_same(dense_of(product), dense_of(a) @ dense_of(b))
    assert not (is_tidy and multiply_in_general.called)


@pytest.mark.parametrize(
    ("dtype", "blocks"), [("float64", (3, 3, 3)), ("float64", (2, 4, 1)), ("complex128", (1, 2, 3))]
)
@given(data=st.data(), grid=st.tuples(*[st.integers(1, 9)] * 3), team=teams)
def test_two_bsr_operands_are_multiplied_by_blocks(dtype, blocks, data, grid, team):
    def operand(axes):
        pattern = data.draw(exact_arrays(grid[axes], formats=["csr"]))
        cells = values(data.draw(generators), (pattern.nnz, *blocks[axes]), dtype)
        shape = tuple(np.multiply(grid[axes], blocks[axes]).tolist())
        return sp.bsr_array((cells, pattern.indices, pattern.indptr), shape, blocksize=blocks[axes])

    a, b = operand(slice(2)), operand(slice(1, 3))
    by_blocks = mock.patch.object(spgemm, "fill_bsr_spgemm", wraps=spgemm.fill_bsr_spgemm)
    with forced_threads(team), by_blocks as fill:
        product = ts.matmul(a, b)
    assert_sound(product, "csr")
    assert_same(dense_of(product), a.toarray() @ b.toarray())
    assert stored_positions(product) == stored_positions((a @ b).tocoo())
    assert fill.called or not product.nnz


@given(data=st.data(), shape=st.tuples(sizes, sizes, sizes), team=teams)
def test_sparse_products_along_axes_too_long_to_allocate(data, shape, team):
    a, b = data.draw(exact_arrays(shape[:2])), data.draw(exact_arrays(shape[1:]))
    step = 2**40
    (rows, inner_a, a_values), (inner_b, columns, b_values) = entries(a), entries(b)
    inner_a, inner_b, columns = (
        axis.astype(np.int64) * step for axis in (inner_a, inner_b, columns)
    )
    name = data.draw(st.sampled_from(["csr", "coo"]))
    wide = build(name, (shape[0], 41 * step), rows, inner_a, a_values, "int64")
    huge = build("coo", (41 * step, 41 * step), inner_b, columns, b_values, "int64")
    with forced_threads(team):
        product = ts.matmul(wide, huge)
    assert product.shape == (shape[0], 41 * step)
    assert product.indices.dtype == product.indptr.dtype == np.int64
    rows, columns, sums = entries(product)
    folded = build("coo", shape[::2], rows, columns // step, sums)
    assert_same(dense_of(folded), dense_of(a) @ dense_of(b))


def test_a_small_product_checks_the_rows_that_it_takes_from_a_large_matrix():
    b = sp.eye_array(200_000, format="csr")
    a = sp.csr_array(([2.0], ([0], [7])), shape=(1, 200_000))
    a.indices, a.indptr = a.indices.astype(np.int32), a.indptr.astype(np.int32)
    assert stored_positions(ts.matmul(a, b)) == {(0, 7)}
    b.indices[7] = 200_000
    with pytest.raises(ValueError, match=r"indices\[7\] is 200000"):
        ts.matmul(a, b)


@pytest.mark.parametrize("name", SCIPY_CORE)
@pytest.mark.parametrize("extra", [(), (3,), (32,)])
def test_a_product_repeats_its_bits(name, extra):
    rng = np.random.default_rng(0)
    a = sp.random_array((300, 300), density=0.3, format=name, rng=rng)
    x = rng.standard_normal((300, *extra))
    with forced_threads(4):
        results = {ts.matmul(a, x).tobytes() for _ in range(30)}
    assert len(results) == 1
    np.testing.assert_allclose(ts.matmul(a, x), a @ x, atol=1e-12)


@pytest.mark.parametrize("team", [1, 16])
def test_memory_does_not_grow_with_the_threads(team):
    size = 20_000
    a = sp.random_array((size, size), density=3 / size, format="csr", rng=np.random.default_rng(0))
    matrix_bytes, x, block = 12 * a.nnz + 4 * size, np.ones(size), np.ones((size, 32))
    coo, slack = a.tocoo(), 200_000
    with forced_threads(team):
        assert peak_bytes(lambda: ts.matmul(a, x)) < x.nbytes + 2_000
        assert peak_bytes(lambda: ts.matmul(a, block)) < block.nbytes + 2_000
        result_bytes = 12 * ts.matmul(a, a).nnz + 4 * size
        assert peak_bytes(lambda: ts.matmul(a, a)) < result_bytes + team * 4 * size + slack
        assert peak_bytes(lambda: ts.matmul(x, a)) < x.nbytes + matrix_bytes
        assert peak_bytes(lambda: ts.matmul(block.T, a)) < block.nbytes + 2 * matrix_bytes
        assert peak_bytes(lambda: ts.convert(a, "csc")) < 2 * matrix_bytes
        assert peak_bytes(lambda: ts.convert(coo.T, "csr")) < 2 * matrix_bytes
