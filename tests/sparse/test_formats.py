"""One set of properties for every format in the registry."""

import pickle
import typing

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import tensorsmith as ts
from support import (
    SCIPY_CORE,
    arrays_for_format,
    assert_same,
    dense_arrays,
    dense_of,
    forced_threads,
    generators,
    product_of_entries,
    sizes,
    stored_positions,
    teams,
    thorough_only,
    unchanged,
    values,
    with_inf_and_nan,
)
from tensorsmith.sparse.formats import registry

pytestmark = pytest.mark.kernels
FILLED = ["bsr", "dia"]
SAMPLED_KINDS = [
    (name, *kind)
    for name in ts.formats()
    if name not in [*SCIPY_CORE, "ell"]
    for kind in [("complex128", "int64"), ("float32", "int32"), ("bool", "int32")]
]


def check_format(name, dtype, index, data, widths):
    a = data.draw(arrays_for_format(name, dtype, index))
    dense, (height, width) = dense_of(a), a.shape
    with forced_threads(data.draw(teams)), unchanged(a):
        converted = ts.convert(a, name)
        back = ts.convert(converted, "csr")
        assert (converted.format, converted.shape, converted.dtype) == (name, a.shape, a.dtype)
        assert_same(converted.toarray(), dense)
        assert_same(ts.convert(converted, "dense"), dense)
        assert_same(dense_of(back), dense)
        assert converted.nnz == back.nnz or name == "coo"
        if name in FILLED:
            assert stored_positions(back) >= stored_positions(a)
        else:
            assert stored_positions(back) == stored_positions(a)

        extra = data.draw(widths)
        x = data.draw(dense_arrays((width, *extra), dtype))
        left = data.draw(dense_arrays((*extra, height), dtype))
        assert_same(ts.matmul(converted, x), dense @ x)
        assert_same(ts.matmul(left, converted), left @ dense)
        if dtype == "float64":
            x = with_inf_and_nan(data.draw(generators), x)
            summed = ts.convert(a.tocoo(), "csr")
            reference = back if name in FILLED else converted if name in SCIPY_CORE else summed
            assert_same(ts.matmul(converted, x), product_of_entries(reference, x))
            left = with_inf_and_nan(data.draw(generators), left)
            transposed = ts.convert(reference, "coo").T
            assert_same(ts.matmul(left, converted).T, product_of_entries(transposed, left.T))
            assert_same(ts.matmul(converted, a.T).toarray(), dense @ dense.T)


@pytest.mark.parametrize("name", ts.formats())
@given(data=st.data())
def test_round_trip_and_products(name, data):
    check_format(name, "float64", "int32", data, st.sampled_from([(), (), (1,), (3,), (37,)]))


@thorough_only
@pytest.mark.parametrize(("name", "dtype", "index"), SAMPLED_KINDS)
@given(data=st.data())
def test_other_dtypes(name, dtype, index, data):
    check_format(name, dtype, index, data, st.sampled_from([(), (7,)]))


@pytest.mark.parametrize("block", [(1, 1), (1, 4), (2, 1), (2, 3), (7, 10)])
@given(rng=generators, team=teams, extra=st.sampled_from([(), (3,)]))
def test_scipys_blocks_of_any_shape(block, rng, team, extra):
    (height, width), count = rng.integers(1, 5, 2), rng.integers(9)
    indptr = np.sort([0, *rng.integers(count + 1, size=height - 1), count])
    arrays = values(rng, (count, *block), float), rng.integers(width, size=count), indptr
    a = sp.bsr_array(arrays, shape=(height * block[0], width * block[1]))
    a.indices, a.indptr = a.indices.astype(np.int32), a.indptr.astype(np.int32)
    x = values(rng, (a.shape[1], *extra), float)
    left = values(rng, (*extra, a.shape[0]), float)
    with forced_threads(team):
        assert_same(ts.matmul(a, x), a.toarray() @ x)
        assert_same(ts.matmul(left, a), left @ a.toarray())
        assert_same(ts.convert(a, "dense"), a.toarray())


@given(
    generators, st.tuples(sizes, sizes), sizes, st.lists(st.integers(-45, 45), max_size=6), teams
)
def test_scipys_diagonals_of_any_length_and_order(rng, shape, length, offsets, team):
    a, dense = sp.dia_array(shape), np.zeros(shape)
    a.offsets = np.array([*offsets, 2**63 - 1, -(2**63)])
    a.data = values(rng, (len(a.offsets), length), float)
    for offset, strip in zip(offsets, a.data, strict=False):
        for column in range(max(offset, 0), min(length, shape[1], shape[0] + offset)):
            dense[column - offset, column] += strip[column]
    x, left = values(rng, shape[1], float), values(rng, (3, shape[0]), float)
    with forced_threads(team):
        assert_same(ts.matmul(a, x), dense @ x)
        assert_same(ts.matmul(left, a), left @ dense)
        assert_same(ts.convert(a, "dense"), dense)


@pytest.mark.parametrize("name", ["sell", "ell", "rle"])
@given(generators, teams, st.integers(1, 19), st.sampled_from([0.3, 0.98, 1, None]))
def test_a_vector_times_long_rows_that_threads_part_within(name, rng, team, height, density):
    density = density or rng.choice([0, 0.05, 0.5, 1], (height, 1))
    dense = values(rng, (height, 700), float) * (rng.random((height, 700)) < density)
    x = values(rng, height, float)
    with forced_threads(team):
        assert_same(ts.matmul(x, ts.convert(dense, name)), x @ dense)


@pytest.mark.parametrize("name", ["sell", "ell"])
@pytest.mark.parametrize("span", [65_535, 65_536])
def test_slices_across_windows_and_at_the_limit_of_16_bits(name, span):
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(5003), rng.zipf(2, 5003).clip(0, 300) - 1)
    positions = np.append(rows, [7, 7]), np.append(rng.integers(span, size=len(rows)), [0, span])
    a = sp.csr_array(
        (values(rng, len(rows) + 2, float), np.int32(positions)), shape=(5003, span + 1)
    )
    x = values(rng, span + 1, float)
    with forced_threads(3):
        converted = ts.convert(a, name)
        assert_same(converted @ x, a @ x)
        assert_same(ts.matmul(x[:5003], converted), x[:5003] @ a)
    assert (converted.tocsr() != a).nnz == 0
    assert name == "ell" or converted.nbytes < 2 * (12 * a.nnz + 4 * 5003)


@pytest.mark.parametrize("size", [1, 2, 3, 6])
def test_bsr_finds_its_block_size(size):
    pattern = sp.random_array((60, 60), density=0.05, rng=np.random.default_rng(0))
    a = sp.kron(pattern, np.ones((size, size)), format="csr")
    assert ts.convert(a, "bsr").blocksize == (size, size)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((2, 3)), r"shape is \(2, 3\)"),
        ([[1, 2], [2.0000000001, 1]], r"\(0, 1\) is 2.0, but \(1, 0\) is 2.0000000001"),
        ([[1, 1j], [-1j, 1]], r"\(0, 1\) is 1j"),
        (sp.csr_array(([0.0], [1], [0, 1, 1])), r"\(1, 0\) is not stored"),
    ],
)
def test_symmetric_refuses_a_matrix_that_is_not(matrix, message):
    with pytest.raises(ValueError, match=message):
        ts.convert(matrix, "symmetric")


@pytest.mark.parametrize("name", ["ell", "dia"])
def test_a_format_that_would_be_mostly_padding_is_refused_with_both_sizes(name):
    arrow = sp.lil_array((20_000, 20_000))
    arrow[0] = 1
    with pytest.raises(ValueError, match=rf"{name} would need \d\.\d GB, .* 320.0 kB of csr"):
        ts.convert(arrow, name)


@pytest.mark.parametrize("name", ["ell", "sell", "rle", "symmetric"])
def test_our_own_arrays(name):
    dense = np.array([[1.0, 2, 0], [2, 0, 0], [0, 0, np.nan]])
    source = sp.csr_array(dense)
    a = pickle.loads(pickle.dumps(ts.convert(source, name)))
    source.data[:] = a.tocsr().data[:] = 0
    assert repr(a) == f"<{name} array, 3 x 3, float64, 4 entries>"
    assert_same(a @ [1, 1, 1], np.array([3, 2, np.nan]))
    assert_same(np.ones(3) @ a, np.array([3, 2, np.nan]))
    assert_same((sp.eye_array(3, format="csr") @ a).toarray(), dense)
    assert_same(ts.to_sparse(dense, name).toarray(), dense)
    assert ts.convert(a, name).nbytes == a.nbytes


def test_the_type_of_a_format_has_every_name():
    assert typing.get_args(registry.Format) == ts.formats()
