"""Each main operation once, on three threads: the short suite that other platforms run too."""

import ctypes
import platform

import numpy as np
import pytest
import scipy.sparse as sp
from scipy import ndimage

import tensorsmith as ts
from support import assert_same, forced_threads, values

RNG = np.random.default_rng(0)
UPPER = np.triu(values(RNG, (96, 96), float) * (RNG.random((96, 96)) < 0.2))
DENSE = UPPER + UPPER.T
A, X = sp.csr_array(DENSE), values(RNG, (96, 19), float)


@pytest.fixture(autouse=True)
def three_threads():
    with forced_threads(3):
        yield


@pytest.mark.parametrize("name", ts.formats())
def test_each_format_converts_and_multiplies(name):
    matrix = ts.to_sparse(DENSE, name)
    assert_same(ts.convert(matrix, "dense"), DENSE)
    assert_same(ts.matmul(matrix, X[:, 0]), DENSE @ X[:, 0])
    assert_same(ts.matmul(matrix, X), DENSE @ X)


@pytest.mark.parametrize("dtype", ["float32", "complex128", "int8", "bool"])
def test_other_dtypes(dtype):
    a, x = A.astype(dtype), X[:, 0].astype(dtype)
    assert_same(ts.matmul(a, x), a @ x)


def test_sparse_products():
    assert_same(ts.matmul(A, A).toarray(), DENSE @ DENSE)
    assert_same(ts.matmul(A, A.T, format="dense"), DENSE @ DENSE)
    assert_same(ts.matmul(A, A, mask=A).toarray(), np.where(DENSE, DENSE @ DENSE, 0))


def test_shuffled_coordinates_and_a_bad_index():
    coo, order = A.tocoo(), RNG.permutation(2 * A.nnz) % A.nnz
    twice = sp.coo_array((coo.data[order], (coo.row[order], coo.col[order])), shape=A.shape)
    assert_same(ts.convert(twice, "csr").toarray(), 2 * DENSE)
    (broken := A.copy()).indices[-1] = 96
    with pytest.raises(ValueError, match="is 96"):
        ts.matmul(broken, X[:, 0])


def test_a_solve_with_pivoting():
    a = A + sp.eye_array(96, k=1) / 3 + sp.eye_array(96, k=-1) / 7
    assert np.allclose(a @ ts.solve(a, X), X)


def test_image_filters():
    def filtered():
        smooth = ndimage.median_filter(ndimage.gaussian_filter(DENSE, 1), 3)
        return ndimage.label(ndimage.binary_dilation(smooth > 0.3))[0], smooth

    expected = filtered()
    with ts.accelerate(always=True):
        assert all(map(np.array_equal, filtered(), expected))


def test_a_tuned_operator():
    assert_same(ts.tune(A, format="sell") @ X[:, 0], DENSE @ X[:, 0])


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64"])
def test_dense_copies(dtype):
    x = RNG.integers(8, size=(2, 3, 70, 45)).astype(dtype)
    for order in (0, 2, 3, 1), (3, 2, 1, 0):
        assert_same(ts.transpose(x, order), x.transpose(order))
    assert_same(ts.concat([x, x[:, :1]], 1), np.concatenate([x, x[:, :1]], 1))
    assert_same(ts.broadcast_to(x[..., :1], x.shape), np.repeat(x[..., :1], 45, -1))
    coverage = np.outer(*(np.convolve(np.ones(n - 1), [1, 1]) for n in x.shape[2:]))
    assert_same(ts.fold(ts.unfold(x, 2), x.shape, 2), (x * coverage).astype(dtype))


# glibc's FE_DOWNWARD, the word of its fenv_t that holds MXCSR or FPCR, and the bits that flush.
FLOAT_MODES = {"x86_64": (0x400, 7, 0x8040), "aarch64": (0x800000, 0, 1 << 24)}


@pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc" or platform.machine() not in FLOAT_MODES, reason="needs glibc"
)
def test_workers_round_and_flush_as_their_caller_does():
    downward, word, flush = FLOAT_MODES[platform.machine()]
    libm, (usual, flushing) = ctypes.CDLL("libm.so.6"), ((ctypes.c_uint32 * 16) * 2)()
    a = sp.eye_array(50_000, format="csr")
    tenths, tiny = a * 0.1, np.full(50_000, 5e-324)

    def bits(matrix, x):
        return np.unique(np.array([ts.matmul(matrix, x) for _ in range(50)]).view("u8")).tolist()

    (nearest,), kept = bits(tenths, tenths.data), bits(a, tiny)
    libm.fegetenv(usual), libm.fegetenv(flushing)
    flushing[word] |= flush
    try:
        libm.fesetenv(flushing)
        libm.fesetround(downward)
        flushed, rounded = bits(a, tiny), bits(tenths, tenths.data)
    finally:
        libm.fesetenv(usual)
    assert (kept, flushed, bits(a, tiny)) == ([1], [0], [1])
    assert rounded == [nearest - 1]
