"""The tuned operator as an argument of `matmul`, and what our objects say of their size."""

import gc
import sys
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from dask.sizeof import sizeof

import tensorsmith as ts
from support import assert_same, values

RNG = np.random.default_rng(0)
DENSE = values(RNG, (9, 7), complex) * (RNG.random((9, 7)) < 0.4)


@pytest.mark.parametrize("view", ["plain", "T", "H"])
def test_matmul_takes_it_on_either_side(view):
    op = ts.tune(sp.csr_array(DENSE), format="csr")
    op, dense = {"plain": (op, DENSE), "T": (op.T, DENSE.T), "H": (op.H, DENSE.T.conj())}[view]
    (height, width), out = dense.shape, np.empty((2, len(dense), 3), complex)
    assert op.nnz == np.count_nonzero(dense)
    for shape in (width,), (width, 3), (2, width, 3):
        x = values(RNG, shape, complex)
        assert_same(ts.matmul(op, x), dense @ x)
        assert_same(op @ x, dense @ x)
    assert ts.matmul(op, x, out=out) is out
    assert_same(out, dense @ x)
    for shape in (height,), (3, height), (2, 3, height):
        x = values(RNG, shape, complex)
        assert_same(ts.matmul(x, op), x @ dense)
        assert_same(x @ op, x @ dense)
    assert_same(ts.matmul(op, op.H).toarray(), dense @ dense.T.conj())
    assert_same(ts.matmul(sp.csr_array(dense.T), op, format="dense"), dense.T @ dense)


def test_a_transpose_that_the_pinned_format_does_not_suit_is_csr():
    size = 5000
    a = sp.csr_array((np.ones(size), (np.arange(size), np.zeros(size, int))), shape=(size, size))
    op = ts.tune(a, format="ell")
    assert_same(op.T @ np.ones(size), a.T @ np.ones(size))
    assert (op.format, op.T.format) == ("ell", "csr")
    assert "in place of the format asked for" in str(op.T.report)
    with pytest.raises(ValueError, match="ell"):
        ts.tune(a.T, format="ell")


def tuned_on_both_sides(x):
    op = ts.tune(sp.csr_array(x), format="sell")
    op.T @ x[:, 0]
    return op


@pytest.mark.parametrize(
    "make",
    [
        ts.Tensor,
        lambda x: ts.to_tiles(x, (10, 10)),
        lambda x: ts.to_tiles(x, (10, 10), copy=True),
        lambda x: ts.convert(x, "rle"),
        tuned_on_both_sides,
    ],
)
def test_the_size_is_the_memory_that_it_keeps(make):
    make(RNG.random((400, 300)))
    tracemalloc.start()
    try:
        held = make(RNG.random((400, 300)))
        gc.collect()
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    for size in sys.getsizeof(held), sizeof(held):
        assert size == pytest.approx(kept, rel=0.05)
