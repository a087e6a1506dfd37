"""The jobs that are raced, and their operands."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

# A product or a dense matrix beyond these is cut to its leading rows, to bound time and memory.
MOST_PRODUCTS = 50_000_000
MOST_CELLS = 20_000_000
_PEERS = "mkl", "graphblas"


class Job(NamedTuple):
    """`operands` turns a CSR matrix into the arguments of `matmul` or of `convert`."""

    title: str
    operation: str
    operands: Callable[[Any], tuple[Any, Any]]
    peers: tuple[str, ...] = ()
    suits: Callable[[str, Any], bool] = lambda name, matrix: True
    tolerance: float | None = None


def _dense(a: Any, *shape: int) -> Any:
    return np.random.default_rng(4).random(shape, a.dtype)


def _sparse_pair(a: Any) -> tuple[Any, Any]:
    """a @ a if square, else the smaller of its two Gram matrices."""
    height, width = a.shape
    left, right = (a, a) if height == width else (a, a.T.tocsr())
    if height > width:
        left, right = right, left
    products = np.cumsum(np.diff(right.indptr)[left.indices], dtype=np.int64)
    rows = np.searchsorted(left.indptr, np.searchsorted(products, MOST_PRODUCTS))
    return left[:rows] if products[-1] > MOST_PRODUCTS else left, right


def _shuffled(a: Any) -> Any:
    coo, order = a.tocoo(), np.random.default_rng(5).permutation(a.nnz)
    return sp.coo_array((coo.data[order], (coo.row[order], coo.col[order])), shape=a.shape)


def _assembled(a: Any) -> Any:
    """Each entry four times, near its row's others but out of order, as finite elements give."""
    coo, rng = a.tocoo(), np.random.default_rng(5)
    slots = np.arange(min(a.nnz, MOST_CELLS // 8)).repeat(4)
    order = slots[np.argsort(coo.row[slots] + 64 * rng.random(len(slots)))]
    return sp.coo_array((coo.data[order], (coo.row[order], coo.col[order])), shape=a.shape)


def _is_symmetric(name: str, a: Any) -> bool:
    return bool(a.shape[0] == a.shape[1] and not (a != a.T).nnz)


def _fits_ell(name: str, a: Any) -> bool:
    import tensorsmith as ts

    try:
        ts.convert(a, "ell")
    except ValueError:
        return False
    return True


def _vector_times(format: str) -> Job:
    """SciPy multiplies by CSR."""
    return Job(f"Vector @ {format}", f"transposed {format}", lambda a: (_dense(a, a.shape[0]), a))


def _corner(a: Any) -> Any:
    rows = a[: int(MOST_CELLS**0.5)]
    # Copied, since the untouched pages of `toarray` are all one page, which stays in the cache.
    return rows[:, : MOST_CELLS // rows.shape[0]].toarray().copy()


def _in_blocks(a: Any, *columns: int, left: bool = False) -> tuple[Any, Any]:
    """The leading third of each axis, with a block of 3 x 3 for each entry, and an operand."""
    grid = a[: a.shape[0] // 3, : a.shape[1] // 3]
    shape = 3 * grid.shape[0], 3 * grid.shape[1]
    blocks = sp.bsr_array((_dense(a, grid.nnz, 3, 3), grid.indices, grid.indptr), shape=shape)
    return (_dense(a, shape[0]), blocks) if left else (blocks, _dense(a, shape[1], *columns))


def _columns(count: int, peers: tuple[str, ...] = ()) -> Job:
    return Job(
        f"CSR @ {count} columns", "matmul", lambda a: (a, _dense(a, a.shape[1], count)), peers
    )


def _positive_definite_system(a: Any) -> tuple[Any, Any]:
    """The matrix if it looks positive definite, else its graph's shifted Laplacian."""
    if (a != a.T).nnz or a.diagonal().min() <= 0 or (a.data > 0).all():
        links = abs(a) + abs(a.T)
        links /= 2 ** np.ceil(np.log2(links.max()))
        a = sp.csr_array(sp.diags_array(links.sum(axis=1) + 2.0**-10) - links).astype(a.dtype)
    return a, _dense(a, a.shape[0])


def _solve(title: str) -> Job:
    def is_square(name: str, a: Any) -> bool:
        return bool(a.shape[0] == a.shape[1])

    return Job(title, title, _positive_definite_system, suits=is_square, tolerance=0.1)


def _pruned_layer(a: Any) -> tuple[Any, Any]:
    weights = a.astype(np.float32)
    weights.data = np.random.default_rng(7).standard_normal(a.nnz, np.float32)
    return weights, _dense(weights, a.shape[1], 128)


def _is_pruned(name: str, a: Any) -> bool:
    return "dlmc" in name or "pruned" in name


ONE_SHOT_JOBS = {
    "vector": Job("CSR @ vector", "matmul", lambda a: (a, _dense(a, a.shape[1])), _PEERS),
    "32": _columns(32, _PEERS),
    "sparse": Job("CSR @ CSR", "matmul", _sparse_pair, _PEERS),
    "to_csc": Job("CSR to CSC", "convert", lambda a: (a, "csc")),
    "from_coo": Job("Shuffled COO to CSR", "convert", lambda a: (_shuffled(a), "csr")),
    "assembly": Job("COO with duplicates to CSR", "convert", lambda a: (_assembled(a), "csr")),
    "from_dense": Job("Dense to CSR", "convert", lambda a: (_corner(a), "csr")),
    "csc": Job("CSC @ vector", "matmul", lambda a: (a.tocsc(), _dense(a, a.shape[1]))),
    "csc_32": Job("CSC @ 32 columns", "matmul", lambda a: (a.tocsc(), _dense(a, a.shape[1], 32))),
    "coo_32": Job("COO @ 32 columns", "matmul", lambda a: (a.tocoo(), _dense(a, a.shape[1], 32))),
    "symmetric": Job(
        "Symmetric @ 32 columns", "symmetric", _columns(32).operands, (), _is_symmetric
    ),
    "sell": _vector_times("sell"),
    "ell": _vector_times("ell")._replace(suits=_fits_ell),
    "rle": _vector_times("rle"),
    "dense_left": Job("32 dense rows @ CSR", "matmul", lambda a: (_dense(a, 32, a.shape[0]), a)),
    "3": _columns(3),
    "8": _columns(8),
    "200": _columns(200),
    "coo": Job("COO @ vector", "matmul", lambda a: (a.tocoo(), _dense(a, a.shape[1]))),
    "fortran": Job(
        "CSR @ 32 Fortran-ordered columns", "matmul", lambda a: (a, _dense(a, 32, a.shape[1]).T)
    ),
    "to_dense": Job("CSR to dense", "convert", lambda a: (sp.csr_array(_corner(a)), "dense")),
    "bsr": Job("BSR @ vector", "matmul", _in_blocks),
    "bsr_3": Job("BSR @ 3 columns", "matmul", lambda a: _in_blocks(a, 3)),
    "bsr_left": Job("Vector @ BSR", "matmul", lambda a: _in_blocks(a, left=True)),
}
_OPTIMIZED = ("optimized mkl",)
TUNED_JOBS = {
    "tuned": Job("Tuned @ vector", "tuned", ONE_SHOT_JOBS["vector"].operands, _OPTIMIZED),
    "tuned_32": Job("Tuned @ 32 columns", "tuned", _columns(32).operands, _OPTIMIZED),
    "pruned": Job("Pruned float32 @ 128 columns", "tuned", _pruned_layer, ("mkl",), _is_pruned),
    "torch": Job("The same against torch.sparse", "tuned", _pruned_layer, ("torch",), _is_pruned),
    "cg": _solve("cg"),
    "cg_limited": _solve("cg, one BLAS thread"),
}
JOBS = ONE_SHOT_JOBS | TUNED_JOBS
