"""Small calls that reach every kernel that ordinary programs use, for `warmup` to compile."""

import io
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from tensorsmith.accelerator.rehearsal import rehearsals
from tensorsmith.cli.sample import sample_matrix
from tensorsmith.core.timing import compile_bandwidth_probe, peak_flops
from tensorsmith.products.matmul import matmul
from tensorsmith.readers.read import read
from tensorsmith.sparse.convert import convert
from tensorsmith.sparse.formats.registry import formats
from tensorsmith.sparse.regroup import transpose_through_buckets
from tensorsmith.tiling.concat import concat
from tensorsmith.tiling.fold import fold
from tensorsmith.tuning.operator import tune

Calls = Iterator[Callable[[], object]]

_FLOATS, _COUNTS = ("float64", "float32"), ("int64", "int32", "bool")
_WIDTHS = 2, 4, 8, 16, 32, 64, 128, 256


def _typed(matrix: Any, dtype: str, index: str) -> Any:
    matrix = matrix.astype(dtype)
    matrix.indptr, matrix.indices = matrix.indptr.astype(index), matrix.indices.astype(index)
    return matrix


def _graph(nodes: int, edges: int) -> Any:
    """Undirected and unweighted, with one hub."""
    ends = np.random.default_rng(0).integers(nodes, size=(2, edges))
    ends[0, :500] = 0
    links = scipy.sparse.csr_array((np.ones(edges), ends), shape=(nodes, nodes))
    return (links + links.T).astype(bool)


def _one_shot(a: Any) -> Calls:
    coo, x = a.tocoo(), np.ones(a.shape[0], a.dtype)
    twice = np.tile(coo.data, 2), np.tile(coo.coords, 2)
    assembled = scipy.sparse.coo_array(twice, shape=a.shape)
    assembled.coords = tuple(axis.astype(a.indices.dtype) for axis in assembled.coords)
    for matrix in a, a.T, coo:
        yield partial(matmul, matrix, x)
        yield from (partial(convert, matrix, name) for name in ("csr", "csc", "coo", "dense"))
    yield partial(convert, assembled, "csr")
    yield partial(convert, a.toarray(), "csr")
    yield partial(transpose_through_buckets, a.shape, (a.indptr, a.indices, a.data))
    few = _typed(scipy.sparse.eye_array(len(x), format="csr"), a.dtype, a.indices.dtype)
    for left, right in (a, a), (a, a.T), (a.T, a), (few, few), (few, a):
        yield partial(matmul, left, right)
        yield partial(matmul, left, right, format="dense")
        yield from (partial(matmul, left, right, mask=mask) for mask in (a, few))


def _with_dense(a: Any) -> Calls:
    for width in _WIDTHS:
        block = np.ones((width, a.shape[0]), a.dtype)
        yield partial(matmul, a, block.T)
        yield partial(matmul, a, block.T.copy())
        yield partial(matmul, block, a)
    yield partial(matmul, block.T, block, mask=a)


def _in_format(a: Any, name: str) -> None:
    x, converted = np.ones(a.shape[0], a.dtype), convert(a, name)
    matmul(converted, x)
    matmul(x, converted)
    convert(converted, "csr")


def _tuned(dtype: str, index: str) -> Calls:
    """Matrices whose structures and values lead the tuner to each of its usual forms."""
    line = scipy.sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(60, 60))
    stencil = scipy.sparse.kronsum(line, line, format="csr")
    yield partial(tune, _typed(sample_matrix(30), dtype, index), columns=(1, 32), budget=60)
    yield partial(tune, _typed(stencil, dtype, index), budget=60)
    for graph in _graph(2000, 10_000), _graph(200_000, 150_000):
        yield partial(tune, unweighted := _typed(graph, dtype, index), budget=60)
        (weighted := unweighted.copy()).data /= np.arange(3, graph.nnz + 3)
        yield partial(tune, weighted, budget=60)


def common_calls() -> Calls:
    for dtype, index in itertools.product(_FLOATS, ("int32", "int64")):
        yield from _tuned(dtype, index)
        yield from _with_dense(mesh := _typed(sample_matrix(20), dtype, index))
        yield from (partial(_in_format, mesh, name) for name in formats())
        scattered = _typed(_graph(600_000, 1000), dtype, index)
        yield partial(matmul, scattered.T, np.ones(scattered.shape[0], dtype))
    for dtype, index in itertools.product(_FLOATS + _COUNTS, ("int32", "int64")):
        yield from _one_shot(_typed(sample_matrix(20) * 100, dtype, index))
    for dtype, index in itertools.product(_FLOATS, ("int32", "int64")):
        yield from rehearsals(dtype, index)
    for dtype in _FLOATS:
        yield partial(fold, np.ones((8, 4), dtype), (2, 3, 3), 2)
    text = b"%%MatrixMarket matrix coordinate real general\n1 1 999\n" + b"1 1 1\n" * 999
    yield lambda: read(io.BytesIO(text))
    yield partial(concat, [np.ones(2)] * 2)
    yield partial(concat, [np.ones(4)[::2]] * 2)
    yield from (compile_bandwidth_probe, partial(peak_flops, 1))
