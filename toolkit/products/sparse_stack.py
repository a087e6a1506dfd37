"""A sparse matrix times a stack of dense ones, on either side. The result is C-ordered."""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tensorsmith.copying.engine import copy_into, writing
from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType, Shape, output_array
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.sparse.products.csr_stack import csr_times_stack
from tensorsmith.products.arguments import Operator
from tensorsmith.products.operands import checked_csr
from tensorsmith.products.shapes import (
    has_whole_steps,
    merged_axes,
    product_shape,
    stack_table,
    steps_of,
)
from tensorsmith.products.sparse_dense import Multiplier, multiply_dense, result_dtype
from tensorsmith.sparse import spmm
from tensorsmith.sparse.formats.coo import Coo
from tensorsmith.sparse.formats.csc import Csc
from tensorsmith.sparse.formats.csr import Csr

# Narrower rows leave most of a vector empty, so several matrices are put side by side.
_NARROW_BYTES = 64
# Such a panel and its product should stay in cache, but not have narrow rows themselves.
_PANEL_BYTES, _PANEL_ROW_BYTES = 1 << 20, 256
# From this work for one matrix of the stack, a call for each costs nothing that shows.
_LARGE_WORK = 1 << 18


def multiply_stack(
    matrix: Multiplier, stack: Array, stack_first: bool, out: Any, requested: DType | None
) -> Any:
    shapes = (stack.shape, matrix.shape) if stack_first else (matrix.shape, stack.shape)
    shape, dtype = product_shape(*shapes), result_dtype(matrix.data.dtype, stack.dtype, requested)
    matrix = matrix.astype(dtype)
    if out is None:
        result = memory.allocate(shape, dtype)
        _fill(matrix, stack, result, stack_first)
        return result
    with writing(output_array(out, shape, dtype), stack, *matrix.arrays(), contiguous=True) as y:
        _fill(matrix, stack, y, stack_first)
    return out


def _fill(matrix: Multiplier, x: Array, y: Array, transpose: bool) -> None:
    if not y.size or not x.size:
        matrix.check()
        y.fill(0)
        return
    if transpose:
        x, y = x.mT, y.mT
    entries, (height, width) = matrix.data.size, y.shape[-2:]
    # These formats keep the same entries as CSR, whose products are the fastest.
    if isinstance(matrix, Csr | Csc | Coo):
        matrix, transpose = checked_csr(matrix, transpose), False
    row_bytes = width * y.itemsize
    is_wide = row_bytes >= _NARROW_BYTES and y.flags.c_contiguous and not transpose
    if is_wide and spmm.block_work(entries, height, row_bytes) >= _LARGE_WORK:
        for index in np.ndindex(y.shape[:-2]):
            multiply_dense(matrix, x[index], False, y[index], y.dtype)
        return
    if is_wide and x.dtype == y.dtype and x.strides[-1] == x.itemsize and has_whole_steps(x):
        rows = matrix.storage().to_csr() if isinstance(matrix, Operator) else matrix
        if isinstance(rows, Csr):
            _in_place(rows, x, y)
            return
    _by_panels(matrix, x, y, transpose)


@functools.lru_cache(maxsize=256)
def _table(height: int, shape: Shape, strides: Shape, itemsize: int) -> Array:
    steps = steps_of(shape, strides, itemsize, len(shape))
    axes = merged_axes(shape[:-2], (0,) * len(shape), steps)
    return stack_table((height, *shape[-2:]), (0, 0, *steps[-2:]), axes)


def _in_place(a: Csr, x: Array, y: Array) -> None:
    """Read each matrix of the stack where it lies."""
    count, (height, width) = math.prod(y.shape[:-2]), y.shape[-2:]
    work = count * spmm.block_work(a.nnz, height, width * y.itemsize)
    team = threads.team_size(work)
    chunks = threads.chunk_count(team, work)
    table, lanes = _table(height, x.shape, x.strides, x.itemsize), spmm.lanes_for(width, y.itemsize)
    bands = -(-chunks // count)
    csr_times_stack(threads.job(team, chunks), *a.arrays(), x, y, table, bands, lanes)


def _panels(shape: Shape, most: int) -> Iterator[tuple[Any, ...]]:
    """Indices of equal blocks of at most `most` cells that cover a shape. The last may overlap."""
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= most)
    size = shape[axis]
    pieces = -(-size // (most // math.prod(shape[axis + 1 :])))
    length = -(-size // pieces)
    starts = [min(start, size - length) for start in range(0, size, length)]
    for *outer, start in itertools.product(*map(range, shape[:axis]), starts):
        yield slice(None), *outer, slice(start, start + length)


def _by_panels(matrix: Multiplier, x: Array, y: Array, transpose: bool) -> None:
    """Copy some columns of the stack side by side, multiply them at once, and copy them back."""
    order = x.ndim - 2, *range(x.ndim - 2), x.ndim - 1
    x, y = x.transpose(order), y.transpose(order)
    most = max(_PANEL_BYTES // (len(x) + len(y)), _PANEL_ROW_BYTES) // y.itemsize
    panel = product = None
    for index in _panels(x.shape[1:], most):
        source, dest = x[index], y[index]
        if panel is None or product is None:
            panel, product = (memory.allocate(each.shape, y.dtype) for each in (source, dest))
        if source.dtype == panel.dtype:
            copy_into(panel, source)
        else:
            panel[...] = source
        columns = (-1,) if panel.size > len(x) else ()
        flat = panel.reshape(len(x), *columns), product.reshape(len(y), *columns)
        matrix.multiply(*flat, transpose)
        copy_into(dest, product)
