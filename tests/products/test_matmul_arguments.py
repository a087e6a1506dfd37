import itertools

import numpy as np
import pytest
import scipy.sparse as sp

import tensorsmith as ts
from support import KINDS, RARE_DTYPES, SCIPY_CORE, assert_same, with_long_doubles
from tensorsmith.products.sparse_dense import result_dtype

DENSE = np.array([[1.0, 0, 2], [0, 3, 0], [4, 0, 5]])
A = sp.csr_array(DENSE)
X = np.array([1.0, 10, 100])


def test_result_dtypes_are_scipys():
    names = [dtype for dtype, _ in KINDS] + RARE_DTYPES
    for left, right in itertools.product(names, [*names, "float16"]):
        expected = (A.astype(left) @ X.astype(right)).dtype
        assert result_dtype(np.dtype(left), np.dtype(right), None) == expected


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("name", [*SCIPY_CORE, "bsr", "dia", "lil", "dok"])
def test_every_scipy_class_is_accepted(name, kind):
    a = getattr(sp, f"{name}_{kind}")(DENSE)
    assert_same(ts.matmul(a, X), DENSE @ X)
    assert_same(ts.matmul(X, a), X @ DENSE)
    assert type(ts.matmul(a, a)) is sp.csr_array
    assert_same(ts.matmul(a, a).toarray(), DENSE @ DENSE)


@pytest.mark.parametrize("a", [sp.dia_array(DENSE), sp.bsr_array(DENSE, blocksize=(3, 3))])
def test_zeros_filled_into_bsr_and_dia_count_as_stored(a):
    a.data[a.data == 3] = 0
    assert np.isnan(ts.matmul(a, [1, np.inf, 1])[1])


def test_dense_operands_of_other_kinds():
    assert_same(ts.matmul(A, [1, 10, 100]), DENSE @ X)
    assert_same(ts.matmul(A, X.astype(">f8")), DENSE @ X)
    assert_same(ts.matmul(A, np.broadcast_to(2.0, (3, 4))), DENSE @ np.full((3, 4), 2.0))
    assert_same(ts.matmul(A, DENSE.view(np.matrix)), DENSE @ DENSE)
    unaligned = np.frombuffer(b"\0" + X.tobytes(), offset=1)
    assert_same(ts.matmul(A, unaligned), DENSE @ X)


def test_dtype_sets_the_type_to_add_in():
    flags = sp.csr_array(np.ones((1, 300), bool))
    assert_same(ts.matmul(flags, np.ones(300, bool)), np.array([True]))
    assert_same(ts.matmul(flags, np.ones(300, bool), dtype=np.int64), np.array([300]))
    assert ts.matmul(flags, flags.T, dtype=float).toarray().tolist() == [[300]]


@pytest.mark.parametrize("order", ["C", "F", "strided"])
def test_out_in_any_layout(order):
    for operands, expected in [
        ((A, DENSE + 1), DENSE @ (DENSE + 1)),
        ((DENSE + 1, A), (DENSE + 1) @ DENSE),
    ]:
        out = (
            np.full((3, 6), np.nan)[:, ::2]
            if order == "strided"
            else np.full((3, 3), np.nan, order=order)
        )
        assert ts.matmul(*operands, out=out) is out
        assert_same(out, expected)


@pytest.mark.parametrize("name", SCIPY_CORE)
def test_out_may_overlap_an_operand(name):
    a, x = A.asformat(name, copy=True), X.copy()
    assert_same(ts.matmul(a, x, out=x), DENSE @ X)
    assert_same(ts.matmul(a, X, out=a.data[2:]), DENSE @ X)


@pytest.mark.parametrize(
    ("a", "b", "options", "error", "message"),
    [
        (A, np.ones(4), {}, ValueError, r"\(3, 3\) and \(4,\)"),
        (np.ones((2, 4)), A, {}, ValueError, r"\(2, 4\) and \(3, 3\)"),
        (A, sp.eye_array(2), {}, ValueError, r"\(3, 3\) and \(2, 2\)"),
        (A, np.ones((3, 9, 3)), {}, ValueError, "axis 1 of the second"),
        (A, 2.0, {}, ValueError, "vectors or matrices"),
        (A, sp.coo_array(np.ones((2, 2, 2))), {}, ValueError, "two dimensions"),
        (A, None, {}, TypeError, "NoneType"),
        (A, np.array(["a", "b", "c"]), {}, TypeError, "U1"),
        (A, X.astype(object), {}, TypeError, "object"),
        with_long_doubles(A, X.astype(np.longdouble), {}, TypeError, "not supported"),
        with_long_doubles(A.astype(np.clongdouble), X, {}, TypeError, "not supported"),
        (A, np.ma.masked_equal(X, 1), {}, TypeError, "masked"),
        (A, X, {"dtype": int}, TypeError, "float64"),
        (A, X, {"dtype": "float16"}, TypeError, "float16"),
        (A, X, {"out": np.ones(4)}, ValueError, r"\(4,\)"),
        (A, X, {"out": np.ones(3, np.float32)}, TypeError, "float32"),
        (A, X, {"out": [0, 0, 0]}, TypeError, "list"),
        (A, X, {"out": np.broadcast_to(0.0, 3)}, ValueError, "read-only"),
        (A, A, {"out": DENSE}, TypeError, "sparse result"),
        (sp.coo_array((2**50, 3)), X, {}, ValueError, "memory"),
        (sp.coo_array((2**50, 3)), A, {}, ValueError, "memory"),
        (A, np.broadcast_to(1.0, (3, 2**50)), {}, ValueError, "memory"),
    ],
)
def test_refusals_name_the_cause(a, b, options, error, message):
    with pytest.raises(error, match=message):
        ts.matmul(a, b, **options)
