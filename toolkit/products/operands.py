"""Getting the operands of a sparse product ready, and judging what the product will cost."""

import numpy as np

from tensorsmith.core.checks import Array
from tensorsmith.kernels.sparse.structure.relabel import relabel
from tensorsmith.sparse.arrays import INT64
from tensorsmith.sparse.formats.coo import Coo
from tensorsmith.sparse.formats.csc import Csc
from tensorsmith.sparse.formats.csr import Csr, Storage

_SAMPLES = 1 << 15


def relabelled(indices: Array) -> tuple[Array, Array]:
    """Small labels for the indices, and the index that each label stands for."""
    labels, originals = np.empty_like(indices), np.empty(len(indices), INT64)
    table = np.zeros(2 << len(indices).bit_length(), INT64)
    distinct = relabel(indices, labels, originals, table)
    return labels, originals[:distinct]


def shorten_inner_axis(a: Storage, b: Storage) -> tuple[Storage, Storage]:
    left, right = (m if isinstance(m, Coo) else Coo.convert(m) for m in (a, b))
    left.check()
    right.check()
    labels, originals = relabelled(np.concatenate((left.columns, right.rows), dtype=INT64))
    rows, columns = left.rows.astype(INT64), right.columns.astype(INT64)
    return (
        Coo((a.shape[0], len(originals)), rows, labels[: left.nnz], left.data),
        Coo((len(originals), b.shape[1]), labels[left.nnz :], columns, right.data),
    )


def checked_csr(matrix: Storage, transpose: bool = False) -> Csr:
    rows = matrix.to_csr(transpose)
    rows.check()
    return rows


def compressed(matrix: Storage) -> Csr | Csc:
    """The checked matrix, converted only if it is neither CSR nor CSC."""
    result = matrix if isinstance(matrix, Csc) else matrix.to_csr()
    result.check()
    return result


def line_lengths(matrix: Csr | Csc, axis: int) -> Array:
    """The entries in each row (axis 0) or column: exact if compressed so, else by a sample."""
    own = matrix if isinstance(matrix, Csr) else matrix.transposed
    if (own is matrix) == (axis == 0):
        return np.diff(own.indptr)
    step = own.nnz // _SAMPLES | 1
    return np.bincount(own.indices[::step], minlength=own.shape[1]) * step


def sampled_sum(lengths: Array, indices: Array) -> int:
    """About `lengths[indices].sum()`."""
    step = len(indices) // _SAMPLES | 1
    return int(lengths[indices[::step]].sum(dtype=INT64)) * step


def all_finite(values: Array) -> bool:
    """Whether a zero times each is zero, as the zeros of a dense workspace need."""
    return values.dtype.kind not in "fc" or bool(np.isfinite(values).all())
