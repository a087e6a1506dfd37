"""The arrays inside a sparse matrix: checking SciPy's, and allocating new ones."""

import functools
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NoReturn

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array, BrokenIndexError, DType, value_dtype
from tensorsmith.kernels.sparse.partial_sums import parts_size

Shape = tuple[int, int]
# `indptr`, `indices` and `data`.
Compressed = tuple[Array, Array, Array]

UINT16 = np.dtype(np.uint16)
INT32 = np.dtype(np.int32)
INT64 = np.dtype(np.int64)
INT32_MAX = 2**31 - 1
# From this size an allocator maps new pages, whose zeros cost nothing until they are touched. Below
# it, it would clear used ones on a single thread.
_FRESH_BYTES = 1 << 25
_KEPT_FROM_BYTES = 1 << 16
# For each dtype that kernels compute in, those of a flat array.
VALUE_STRIDES = {np.dtype(code): (np.dtype(code).itemsize,) for code in "?bBhHiIqQfdFD"}


def index_dtype(*sizes: int) -> DType:
    """32 bits while the shape and the entry count fit, else 64."""
    return INT32 if max(sizes) <= INT32_MAX else INT64


@functools.cache
def no_table(dtype: DType) -> Array:
    """The table of values that are not stored as codes."""
    return np.empty(0, dtype)


def matrix_shape(matrix: Any) -> Shape:
    shape: Shape = matrix.shape
    if len(shape) != 2:
        raise ValueError(f"the sparse array has shape {shape}, expected two dimensions")
    return shape


def matrix_facts(shape: Shape, dtype: object, entries: int) -> str:
    cells = shape[0] * shape[1]
    filled = f" ({100 * entries / cells:.3g}% of the cells)" if cells else ""
    return f"{shape[0]:,} x {shape[1]:,}, {dtype}, {entries:,} entries{filled}"


def stored_array(array: Any, name: str, ndim: int = 1) -> Array:
    """One of a SciPy matrix's arrays, which the user may have replaced with anything."""
    if not isinstance(array, np.ndarray):
        raise TypeError(f"the matrix's {name} is a {type(array).__name__}, expected a NumPy array")
    if array.ndim != ndim:
        raise ValueError(f"the matrix's {name} has shape {array.shape}, expected {ndim} axes")
    return array


def index_array(array: Any, name: str) -> Array:
    if (indices := stored_array(array, name)).dtype.kind not in "iu":
        raise TypeError(f"the matrix's {name} has dtype {indices.dtype}, expected integers")
    return indices


def are_ready(first: Any, second: Any, data: Any, shape: Shape) -> bool:
    """Whether `kernel_arrays` can be skipped."""
    if not (type(first) is type(second) is type(data) is np.ndarray):
        return False
    # The commonest case comes first, in the fewest steps: a small product takes 1 µs.
    if (
        first.dtype is second.dtype is INT32
        and first.strides == second.strides == (4,)
        and data.strides == VALUE_STRIDES.get(data.dtype)
        and shape[0] + shape[1] + len(second) <= INT32_MAX
    ):
        return True
    index = first.dtype
    return (
        first.ndim == second.ndim == data.ndim == 1
        and first.flags.c_contiguous
        and second.flags.c_contiguous
        and data.flags.c_contiguous
        and data.dtype in VALUE_STRIDES
        and index == second.dtype
        and (index == INT64 or index == INT32 == index_dtype(*shape, len(second)))
    )


def kernel_arrays(
    first: Any, second: Any, data: Any, names: tuple[str, str], shape: Shape
) -> tuple[Array, Array, Array]:
    """Two index arrays of one width and the values, all as kernels take them."""
    first, second = index_array(first, names[0]), index_array(second, names[1])
    data = stored_array(data, "data")
    narrow = np.can_cast(first.dtype, INT32) and np.can_cast(second.dtype, INT32)
    dtype = index_dtype(*shape, len(second)) if narrow else INT64
    values = memory.contiguous(data, value_dtype(data.dtype))
    return memory.contiguous(first, dtype), memory.contiguous(second, dtype), values


def refuse_indices(*axes: tuple[str, Array, int]) -> NoReturn:
    """Name the first index out of range, after a kernel has found that there is one."""
    for name, indices, size in axes:
        if (bad := (indices < 0) | (indices >= size)).any():
            at = int(bad.argmax())
            raise BrokenIndexError(f"{name}[{at}] is {indices[at]}, expected 0 <= index < {size}")
    raise BrokenIndexError("the matrix's index arrays changed while they were being read")


def segments_of(starts: Array, slots: Array) -> Array:
    """The segment that holds each slot, as the row for an `indptr`."""
    # In another dtype, the search would begin by converting all the starts.
    return np.searchsorted(starts, slots.astype(starts.dtype), "right") - 1


def mostly_unused(length: int, entries: int) -> bool:
    """Whether an array along an axis would dwarf the matrices that have that axis."""
    return length > 16 * entries + (1 << 16)


def new_compressed(shape: Shape, nnz: int, dtype: DType, index: DType = INT32) -> Compressed:
    """The arrays of a CSR matrix, unset but for `indptr[0]`, with indices of `index` or wider."""
    index = INT64 if index == INT64 else index_dtype(*shape, nnz)
    require_entries(shape, nnz, (shape[0] + nnz) * index.itemsize + nnz * dtype.itemsize)
    indptr = np.empty(shape[0] + 1, index)
    indptr[0] = 0
    return indptr, np.empty(nnz, index), np.empty(nnz, dtype)


def copies_of(y: Array, parts: int) -> AbstractContextManager[Array]:
    """Room for the copies of `y` that all parts but the first add into."""
    size = parts_size(y.size, parts)
    if size * y.itemsize < _KEPT_FROM_BYTES:
        return nullcontext(np.empty(size, y.dtype))
    return memory.scratch(size, y.dtype)


def new_cells(shape: Shape, dtype: DType) -> tuple[Array, bool]:
    """A dense matrix for a kernel to fill, and whether it holds zeros."""
    if shape[0] * shape[1] * dtype.itemsize < _FRESH_BYTES:
        return np.empty(shape, dtype), False
    return memory.allocate(shape, dtype, zeroed=True), True


def require_entries(shape: Shape, nnz: int, nbytes: int) -> None:
    if nbytes > memory.ALWAYS_FITS:
        memory.require(nbytes, f"a {shape[0]} x {shape[1]} matrix with {nnz:,} entries")
