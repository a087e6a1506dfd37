import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import tensorsmith as ts
from support import forced_threads, peak_bytes, teams, unchanged
from tensorsmith.testing import assert_matmul_close, matmul_operands

DTYPES = st.sampled_from(["f8", "f4", "c16", "c8", "?", "i1", "u8", "i8"])
INF, NAN = np.inf, np.nan


def row(*values, columns=None):
    """One row that stores every value."""
    columns = np.arange(len(values)) if columns is None else columns
    return sp.csr_array((values, columns, [0, len(values)]), shape=(1, max(columns) + 1))


@settings(max_examples=5 * settings().max_examples)
@given(matmul_operands(dtype=DTYPES), st.booleans())
def test_scipy_passes_whether_or_not_it_adds_duplicates_first(operands, summed):
    copies = [each.copy() for each in operands]
    with np.errstate(all="ignore"):
        for each in filter(sp.issparse, copies * summed):
            each.sum_duplicates()
        result = copies[0] @ copies[1]
    with unchanged(*operands):
        assert_matmul_close(result, *operands)


@pytest.mark.kernels
@settings(max_examples=3 * settings().max_examples)
@given(matmul_operands(index_dtype="int32"), teams)
def test_our_products_pass_on_any_floats(operands, team):
    with forced_threads(team):
        assert_matmul_close(ts.matmul(*operands), *operands)


@given(matmul_operands(st.tuples(*[st.integers(1, 5)] * 3), elements=st.floats(1, 9)), st.data())
def test_an_error_in_the_ninth_digit_of_any_cell_fails(operands, data):
    a, b = (each.toarray() if sp.issparse(each) else each for each in operands)
    result = a @ b
    at = data.draw(st.integers(0, result.size - 1))
    result.flat[at] = result.flat[at] * (1 + 1e-9) + 1e-300
    for form in result, *[sp.coo_array(result)] * (result.ndim == 2):
        with pytest.raises(AssertionError, match=r"1 of \d+ cells"):
            assert_matmul_close(form, *operands)


@pytest.mark.parametrize(
    ("a", "x", "right", "wrong"),
    [
        (row(1e16, 1.0, -1e16), [1, 1, 1], [0, 1, 2], [100, NAN, INF]),
        (row(1e-200), [1e-100], [1e-300], [0, 1.000001e-300]),
        (row(1e-200), [1e-200], [0], [1e-320]),
        (row(1e308, 1e308, -1e308), [1, 1, 1], [1e308, INF], [0]),
        (row(1e308), [10], [INF], [0, 1e308]),
        (row(1e308), [1], [1e308], [INF, NAN, 0]),
        (row(0.0), [INF], [NAN], [0, INF]),
        (row(2.0), [-INF], [-INF], [INF, NAN, 0]),
        (row(2.0, columns=[1]), [NAN, 3], [6], [NAN]),
        (row(2.0, -1.0, columns=[0, 0]), [INF], [NAN, INF], [0]),
        (row(np.int8(100)), np.int8([2]), [-56], [200]),
        (row(2**62 + 1), [1], [2**62 + 1], [2**62]),
        (row(True, True), [True, True], [True], [2, False]),
        (row(0.1), [1.0], [0.1], [np.float32(0.1)]),
        (sp.dia_array(([[0.0]], [0]), shape=(1, 1)), [INF], [NAN, 0], [1]),
    ],
)
def test_what_passes_and_what_fails(a, x, right, wrong):
    for value in right:
        assert_matmul_close([value], a, x)
    for value in wrong:
        with pytest.raises(AssertionError, match=r"At \(0,\) it is"):
            assert_matmul_close([value], a, x)


def test_dtype_sets_the_type_of_the_sums():
    assert_matmul_close([2], row(True, True), [True, True], dtype=int)
    assert_matmul_close(np.float32([0.1]), row(0.1), [1.0], dtype="f4")


def test_shapes_are_checked():
    with pytest.raises(AssertionError, match=r"shape \(1, 1\), but a @ b has shape \(1,\)"):
        assert_matmul_close([[1.0]], row(1.0), [1.0])
    with pytest.raises(ValueError, match="cannot multiply shapes"):
        assert_matmul_close([1.0], row(1.0), [1.0, 2.0])


def test_a_large_sparse_product_is_never_made_dense():
    a = sp.diags_array([1.0, 2.0], offsets=[0, 1], shape=(20_000, 20_000), format="csr")
    product = a @ a
    assert peak_bytes(lambda: assert_matmul_close(product, a, a)) < 50_000_000
    product.data[-1] = 0
    product.eliminate_zeros()
    with pytest.raises(AssertionError, match=r"At \(19999, 19999\) it is 0.0, but expected 1.0"):
        assert_matmul_close(product, a, a)
