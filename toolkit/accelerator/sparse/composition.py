"""`kron`, and what `vstack`, `hstack` and `block_array` do with blocks in CSR or in CSC."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse
from scipy.sparse import issparse, sparray

from tensorsmith.accelerator.operation import NEVER, Declined, Gain, serves
from tensorsmith.accelerator.sparse.operands import (
    compressed,
    coordinates,
    coordinates_of,
    require_plain_class,
    require_quiet_underflow,
    rows_of,
)
from tensorsmith.accelerator.sparse.records import (
    PLAIN,
    QUICK,
    SCIPY_VERSION,
    described,
    forms_for,
    index_of,
)
from tensorsmith.core.checks import DType
from tensorsmith.core.events import Cost
from tensorsmith.core.lazy_module import LazyModule

if TYPE_CHECKING:
    from tensorsmith import catalog
    from tensorsmith.kernels.runtime.compiling import Form
    from tensorsmith.sparse import arrays, compose
    from tensorsmith.sparse.formats.csr import Csr
else:
    catalog = LazyModule("tensorsmith.catalog")
    arrays = LazyModule("tensorsmith.sparse.arrays")
    compose = LazyModule("tensorsmith.sparse.compose")

_ROUTINES = "scipy.sparse._construct"


def _pairs_of_entries(A: Any, B: Any, format: Any = None) -> int | None:
    return int(A.nnz * B.nnz) if issparse(A) and issparse(B) else None


def _kron_kernels(A: Any, B: Any, format: Any = None) -> Iterator["Form"]:
    dtype = np.result_type(A.dtype, B.dtype)
    for index in {index_of(A), index_of(B), arrays.index_dtype(*np.multiply(A.shape, B.shape))}:
        yield from catalog.forms("kronecker", value=dtype, index=index)


@serves(
    "kron",
    ["scipy.sparse:kron"],
    Gain(_pairs_of_entries, PLAIN, PLAIN, 6),
    _kron_kernels,
    lambda result, A, B, *_, **__: Cost(
        [described(A), described(B)], described(result), result.nnz
    ),
)
def kron(A: Any, B: Any, format: Any = None) -> Any:
    is_array = isinstance(A, sparray) or isinstance(B, sparray)
    kind = scipy.sparse.coo_array if is_array else scipy.sparse.coo_matrix
    require_plain_class(A)
    require_plain_class(B)
    require_quiet_underflow()
    right = coordinates_of(kind(B))
    if format in (None, "bsr") and 2 * right.nnz >= math.prod(right.shape):
        raise Declined("the result has dense blocks")
    left = coordinates_of(kind(A))
    if not left.nnz or not right.nnz:
        raise Declined("empty")
    dtype, sides = np.result_type(left.data, right.data), map(int.__mul__, left.shape, right.shape)
    # From 1.17 on, the right operand's indices may widen the result's.
    operands = (left, right) if SCIPY_VERSION >= (1, 17) else (left,)
    index = np.result_type(arrays.index_dtype(*sides), *(each.rows for each in operands))
    if (product := compose.kronecker(left.astype(dtype), right.astype(dtype), index)) is None:
        raise Declined("a result is infinite or NaN")
    return coordinates(kind, product).asformat(format)


def _entries_of_blocks(blocks: Any, *_: Any) -> int:
    """The entries of all blocks, less the overhead of looking at each block."""
    return max(0, sum(block.data.size - PLAIN // 2 for block in blocks))


def _index_for(blocks: Any, *sizes: int) -> DType:
    nnz = sum(block.data.size for block in blocks)
    return np.result_type(*map(index_of, blocks), arrays.index_dtype(nnz, *sizes))


def _stack_kernels(blocks: Any, *_: Any) -> Iterator["Form"]:
    dtype = np.result_type(*(block.dtype for block in blocks))
    for block in blocks[0], blocks[-1]:
        yield from forms_for(block, "stack", "copy", value=dtype)
    yield from catalog.forms("stack", value=dtype, index=_index_for(blocks))


def _cost_of_stack(result: Any, blocks: Any, *_: Any) -> Cost:
    return Cost([described(block) for block in blocks], described(result))


def _lines_of(blocks: Any, shared_axis: int) -> list["Csr"]:
    lines = [rows_of(block) for block in blocks]
    if len({each.shape[shared_axis] for each in lines}) > 1:
        raise Declined("the shapes differ")
    dtype = np.result_type(*(each.data for each in lines))
    return [each.astype(dtype) for each in lines]


@serves(
    "vstack, hstack, block_array",
    [f"{_ROUTINES}:_compressed_sparse_stack"],
    Gain(_entries_of_blocks, 2 * QUICK, NEVER, 1),
    _stack_kernels,
    _cost_of_stack,
)
def stack_major(blocks: Any, axis: int, return_spmatrix: bool) -> Any:
    lines = _lines_of(blocks, 1)
    height, width = sum(each.shape[0] for each in lines), lines[0].shape[1]
    kind = f"{'csc' if axis else 'csr'}_{'matrix' if return_spmatrix else 'array'}"
    result = compose.stacked(lines, _index_for(blocks, height, width))
    return compressed(getattr(scipy.sparse, kind), result)


def _entries_beside_others(blocks: Any, axis: int) -> int | None:
    return _entries_of_blocks(blocks) if len(blocks) > 1 else None


@serves(
    "vstack, hstack, block_array",
    [f"{_ROUTINES}:_stack_along_minor_axis"],
    Gain(_entries_beside_others, PLAIN, PLAIN, 3),
    _stack_kernels,
    _cost_of_stack,
)
def stack_minor(blocks: Any, axis: int) -> Any:
    lines = _lines_of(blocks, 0)
    height, width = lines[0].shape[0], sum(each.shape[1] for each in lines)
    result = compose.side_by_side(lines, _index_for(blocks, height, width))
    return compressed(blocks[0]._csr_container if axis else blocks[0]._csc_container, result)
