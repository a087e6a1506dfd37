import re
from unittest import mock

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import tensorsmith as ts
from support import (
    SHARED,
    assert_same,
    assert_sound,
    dense_arrays,
    dense_of,
    exact_arrays,
    forced_threads,
    generators,
    needs_shared,
    peak_bytes,
    sizes,
    stored_positions,
    teams,
    unchanged,
    with_inf_and_nan,
)
from tensorsmith.products import masked, spgemm_dense

KINDS = [("float64", "int32"), ("bool", "int64")]


def by_panels(wanted):
    return mock.patch.object(spgemm_dense, "_panels_are_faster", lambda *_: wanted)


def by_dots(wanted):
    return mock.patch.object(masked, "_SCATTER_COST", 10**6 if wanted else -(10**6))


@pytest.mark.kernels
@pytest.mark.parametrize(("dtype", "index"), KINDS)
@given(st.data(), sizes, sizes, st.none() | sizes, st.booleans(), teams)
def test_a_dense_result_is_the_plain_product(
    dtype, index, data, rows, inner, columns, panels, team
):
    a = data.draw(exact_arrays((rows, inner), dtype, index))
    b = a.T if columns is None else data.draw(exact_arrays((inner, columns), dtype, index))
    with forced_threads(team), unchanged(a, b), by_panels(panels):
        assert_same(ts.matmul(a, b, format="dense"), dense_of(a) @ dense_of(b))


@pytest.mark.kernels
@pytest.mark.parametrize(("dtype", "index"), KINDS)
@given(st.data(), sizes, sizes, sizes, st.booleans(), teams)
def test_a_masked_product_is_the_plain_one_at_the_masks_positions(
    dtype, index, data, rows, inner, columns, dots, team
):
    a, b = (
        data.draw(exact_arrays(shape, dtype, index)) for shape in [(rows, inner), (inner, columns)]
    )
    x, y = (data.draw(dense_arrays(each.shape, dtype)) for each in (a, b))
    mask = data.draw(exact_arrays((rows, columns), "float64", index))
    kept = np.zeros(mask.shape, bool)
    for position in stored_positions(mask):
        kept[position] = True
    for left, right in (a, b), (a, y), (x, b), (x, y):
        with forced_threads(team), unchanged(left, right, mask), by_dots(dots):
            product = ts.matmul(left, right, mask=mask)
        whole = np.matmul(
            *(dense_of(each) if sp.issparse(each) else each for each in (left, right))
        )
        assert_sound(product, "csr")
        assert product.has_canonical_format and stored_positions(product) == stored_positions(mask)
        assert_same(dense_of(product), whole * kept)


@given(exact_arrays((20, 9)), exact_arrays((9, 20)), generators, st.booleans())
def test_only_stored_entries_meet_an_infinity(a, b, rng, eager):
    a, b = (ts.convert(each, "csr").sorted_indices() for each in (a, b))
    for each in a, b:
        each.sum_duplicates()
        each.data = with_inf_and_nan(rng, each.data)
    expected = (a @ b).toarray()
    with by_panels(eager), by_dots(eager):
        assert_same(ts.matmul(a, b, format="dense"), expected)
        assert_same(ts.matmul(a, b, mask=sp.csr_array(np.ones((20, 20))), format="dense"), expected)


@pytest.mark.parametrize("dtype", [bool, np.uint8])
def test_counts_add_in_the_dtype_asked_for(dtype):
    a = sp.csr_array(np.ones((40, 300), dtype))
    for options in {"format": "dense"}, {"mask": sp.eye_array(40)}:
        assert ts.matmul(a, a.T, dtype=float, **options).diagonal().tolist() == [300] * 40


def test_formats_and_out():
    a = sp.csr_array(np.arange(9.0).reshape(3, 3))
    expected = (a @ a).toarray()
    for name in "csc", "coo":
        for other in a, a.toarray():
            product = ts.matmul(a, other, format=name)
            assert product.format == name and np.array_equal(product.toarray(), expected)
    assert_same(ts.matmul(a, np.ones(3), format="dense"), a @ np.ones(3))
    out = np.ones((3, 3), order="F")
    assert ts.matmul(a, a, format="dense", mask=sp.eye_array(3), out=out) is out
    assert_same(out, np.diag(expected.diagonal()))
    shared = sp.csr_array((out.ravel("K")[:8], a.indices, a.indptr))
    shared.data[...] = a.data
    assert_same(ts.matmul(shared, shared, format="dense", out=out.T), expected)


def test_huge_axes_cost_nothing():
    huge = 2**40
    a = sp.coo_array(([2.0], ([1], [huge - 1])), (2, huge))
    b = sp.coo_array(([3.0], ([huge - 1], [huge - 2])), (huge, huge))
    mask = sp.coo_array(([1, 1], ([1, 1], [5, huge - 2])), (2, huge))
    assert ts.matmul(a, a.T, format="dense").tolist() == [[0, 0], [0, 4]]
    product = ts.matmul(a, b, mask=mask)
    assert (product.indices.tolist(), product.data.tolist()) == ([5, huge - 2], [0, 6])


@needs_shared
def test_the_triangles_of_a_real_graph():
    lower = sp.tril(ts.read(SHARED / "matrices" / "ego_twitter.mtx.gz"), -1, "csr").astype(float)
    assert ts.matmul(lower, lower, mask=lower).sum() == 13_082_506
    assert peak_bytes(lambda: ts.matmul(lower, lower, mask=lower)) < 30 * lower.nnz


A = sp.eye_array(3, 4, format="csr")
BROKEN = A.copy()
BROKEN.indices[1] = 9


@pytest.mark.parametrize(
    ("error", "message", "operands", "options"),
    [
        (
            ValueError,
            "mask has shape (3, 4), but the product has shape (3, 3)",
            (A, A.T),
            {"mask": A},
        ),
        (TypeError, "expected a sparse matrix", (A, A.T), {"mask": np.eye(3)}),
        (ValueError, "expected matrices", (A, np.ones(4)), {"mask": A}),
        (ValueError, "4 is not 3", (A, A), {"format": "dense"}),
        (ValueError, "'full'", (A, A.T), {"format": "full"}),
        (TypeError, "out cannot hold", (A, np.eye(4)), {"mask": A, "out": np.ones((3, 4))}),
        (
            ValueError,
            "of memory",
            (sp.coo_array((10**7, 1)), sp.coo_array((1, 10**7))),
            {"format": "dense"},
        ),
        (ValueError, "is 9", (BROKEN, A.T), {"format": "dense"}),
        (ValueError, "is 9", (A, BROKEN.T), {"format": "dense"}),
        (ValueError, "is 9", (A, BROKEN.T), {"mask": sp.eye_array(3)}),
        (ValueError, "is 9", (np.eye(3), BROKEN), {"mask": A}),
        (ValueError, "is 9", (np.eye(3), A), {"mask": BROKEN}),
        (ValueError, "is 9", (BROKEN, np.eye(4)), {"mask": sp.csr_array((3, 4))}),
    ],
)
def test_refusals(error, message, operands, options):
    with pytest.raises(error, match=re.escape(message)):
        ts.matmul(*operands, **options)
