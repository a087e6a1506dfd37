"""Plans for a sparse matrix times a vector (SpMV) or a dense matrix (SpMM).

Each returns its kernel's status. Operands are as `Part.multiply` describes.
"""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from tensorsmith.core import memory
from tensorsmith.core.checks import Array
from tensorsmith.core.lazy_module import LazyModule
from tensorsmith.kernels.partition import ROW_COST
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.runtime.target import CACHE_LINE, accumulator_bytes
from tensorsmith.kernels.sparse.partial_sums import GAP, add_parts
from tensorsmith.kernels.sparse.products.csr_spmm import csr_spmm
from tensorsmith.kernels.sparse.products.csr_spmv import csr_spmv
from tensorsmith.kernels.sparse.products.operand_order import fortran_to_c
from tensorsmith.kernels.sparse.products.scatter_spmm import coo_spmm, csc_spmm
from tensorsmith.kernels.sparse.products.scatter_spmv import coo_spmv, csc_spmv
from tensorsmith.sparse.arrays import INT64, copies_of

if TYPE_CHECKING:
    from tensorsmith.sparse import regroup
else:
    regroup = LazyModule("tensorsmith.sparse.regroup")

# Rows of a dense operand larger than this are fetched ahead of their use.
_CACHED_BYTES = 1 << 19
# And so are rows of a result larger than this, which are read and written.
_SCATTERED_BYTES = 1 << 21
# How much of each row of a Fortran-ordered operand is reordered at a time.
_PANEL_BYTES = 128
_SMALL_BYTES = 1 << 17
_MOST_LANES = 64
_SPARE_BYTES, _ENTRIES_PER_ROW = 1 << 22, 32
# A thread's copy of the result must be cleared, then added, so it takes more work to repay.
_PART_GRAINS = 2
_SAMPLES_PER_RANGE = 128
_NO_BOUNDS = np.empty(0, INT64)


@functools.lru_cache(maxsize=1024)
def lanes_for(width: int, itemsize: int) -> int:
    """The power of two of which two vectors just cover `width`, as far as registers allow."""
    return min(
        1 << (width - 1).bit_length() >> 1 or 1, accumulator_bytes() // (2 * itemsize), _MOST_LANES
    )


def block_work(entries: int, rows: int, row_bytes: int) -> int:
    """The cost of a product with several columns, in the units of `threads.GRAIN`."""
    return (entries + ROW_COST * rows) * (2 + row_bytes // 48)


def _to_c_order(x: Array, by_rows: Array) -> Array:
    fortran_to_c(threads.split(x.size), x.T, by_rows, *x.shape)
    return by_rows


def c_ordered(x: Array) -> Array:
    return x if x.flags.c_contiguous else _to_c_order(x, memory.allocate(x.shape, x.dtype))


def plan_block(entries: int, y: Array) -> tuple[int, int]:
    """The task and the lanes for a kernel that sums each row of `y` in registers."""
    height, width = y.shape
    return threads.split(block_work(entries, height, width * y.itemsize)), lanes_for(
        width, y.itemsize
    )


def gather_rows(indptr: Array, indices: Array, data: Array, x: Array, y: Array) -> int:
    """y = A @ x for CSR arrays."""
    if x.ndim == 1:
        task = threads.split(len(data) + ROW_COST * len(y))
        return csr_spmv(task, indptr, indices, data, x, y)
    rows, width = x.shape
    if x.flags.c_contiguous:
        return _gather_panel(indptr, indices, data, x, y, 0)

    # Equal panels, so that all use one compiled kernel; the last may overlap the one before.
    panels = 1 if x.nbytes <= _SMALL_BYTES else -(-width * x.itemsize // _PANEL_BYTES)
    panel = -(-width // panels)
    by_rows = memory.allocate((rows, panel), x.dtype)
    status = 0
    for left in range(0, width, panel):
        first = min(left, width - panel)
        _to_c_order(x[:, first : first + panel] if panels > 1 else x, by_rows)
        status |= _gather_panel(indptr, indices, data, by_rows, y, first)
    return status


def _gather_panel(
    indptr: Array, indices: Array, data: Array, x: Array, y: Array, first: int
) -> int:
    width = x.shape[1]
    lanes = lanes_for(width, x.itemsize)
    task = threads.split(block_work(len(data), len(y), width * x.itemsize))
    columns = y.reshape(-1)[first:] if first else y
    return csr_spmm(
        task, indptr, indices, data, x, width, columns, y.shape[1], x.nbytes > _CACHED_BYTES, lanes
    )


def scatter_columns(indptr: Array, indices: Array, data: Array, x: Array, y: Array) -> int:
    """y = A @ x for CSC arrays."""
    if x.ndim == 1:
        by_columns = indptr, indices, data, x, int(_is_scattered(indices, y))
        return scatter_vector(csc_spmv, by_columns, len(data), 2 * len(x), y)
    is_fortran = not x.flags.c_contiguous
    fetch_ahead = _is_scattered(indices, y)
    operands = indptr, indices, data, x.T if is_fortran else x, is_fortran, fetch_ahead
    return scatter_block(csc_spmm, operands, len(data), len(x), y, lambda step: indices[::step])


def _is_scattered(rows: Array, y: Array) -> bool:
    """Whether y outgrows the cache, and entries that follow each other add to many of its pages."""
    if y.nbytes <= _SCATTERED_BYTES:
        return False
    sample = rows[len(rows) // 2 :][:_SAMPLES_PER_RANGE].astype(INT64)
    return len(np.unique(sample * y[0].nbytes >> 12)) > _SAMPLES_PER_RANGE // 4


def scatter_entries(rows: Array, columns: Array, data: Array, x: Array, y: Array) -> int:
    """y = A @ x for COO arrays."""
    if x.ndim == 1:
        return scatter_vector(coo_spmv, (rows, columns, data, x), len(data), len(data), y)
    if threads.team_size(block_work(len(data), 0, y[0].nbytes)) > 1:
        # Entries in order are CSR or CSC but for an `indptr`, and threads share those better.
        if (indptr := regroup.indptr_of_sorted(rows, len(y))) is not None:
            return gather_rows(indptr, columns, data, x, y)
        if (indptr := regroup.indptr_of_sorted(columns, len(x))) is not None:
            return scatter_columns(indptr, rows, data, x, y)
    operands = rows, columns, data, c_ordered(x)
    return scatter_block(coo_spmm, operands, len(data), len(y), y, lambda step: rows[::step])


def scatter_vector(
    scatter: Callable[..., int], operands: tuple[object, ...], entries: int, extra: int, y: Array
) -> int:
    """Run `scatter(task, *operands, y, parts)`. `extra` is its work beside that of the entries."""
    team = threads.team_size((entries + extra - len(y)) // _PART_GRAINS)
    # Every part but the first needs a copy of y; this keeps them no larger than the matrix.
    parts = 1 if team == 1 else min(team, 1 + entries // len(y))
    if parts == 1:
        return scatter(threads.ALONE, *operands, y, y)
    with copies_of(y, parts) as copies:
        status = scatter(threads.job(parts, parts), *operands, y, copies)
        add_parts(threads.split(copies.size), y, copies, _NO_BOUNDS)
    return status


def scatter_block(
    scatter: Callable[..., int],
    operands: tuple[object, ...],
    entries: int,
    groups: int,
    y: Array,
    rows_at: Callable[[int], Array],
) -> int:
    """Run `scatter(task, *operands, width, y, parts, bounds, lanes)` over `groups` of entries.

    `rows_at(step)` gives the rows of `y` that about one entry in `step` adds to.
    """
    height, width = y.shape
    lanes = lanes_for(width, y.itemsize)
    team = threads.team_size(block_work(entries, groups, width * y.itemsize) + y.size // 4)
    # Copies must be small beside the matrix, or small altogether, and take less time than it.
    spare = min(max(_SPARE_BYTES, 3 * entries) // y.nbytes, 2 * entries // y.size)
    parts = min(team, 1 + spare)
    ranges = team // parts
    task, bounds = threads.job(team, parts * ranges), _row_bounds(rows_at, entries, height, ranges)
    if spare >= parts and _gains_from_alignment(y, entries):
        # Even the first part then has a copy, and what `y` held counts as zero.
        reach = np.array([(0, 0), *[(0, y.size)] * parts], INT64)
        with copies_of(y, parts + 1) as copies:
            first, others = copies[GAP : GAP + y.size], copies[GAP + y.size :]
            status = scatter(task, *operands, width, first, others, bounds, lanes)
            add_parts(threads.split(copies.size), y, copies, reach)
        return status
    if parts == 1:
        return scatter(task, *operands, width, y, y, bounds, lanes)
    with copies_of(y, parts) as copies:
        status = scatter(task, *operands, width, y, copies, bounds, lanes)
        add_parts(threads.split(copies.size), y, copies, _NO_BOUNDS)
    return status


def _gains_from_alignment(y: Array, entries: int) -> bool:
    """Whether adding into an aligned copy of `y` pays.

    NumPy's arrays start within a cache line, and adding to a vector across two lines takes longer.
    """
    is_reused = entries >= _ENTRIES_PER_ROW * len(y) and y.nbytes >= _SMALL_BYTES // 2
    return is_reused and y[0].nbytes % CACHE_LINE == 0


def _row_bounds(rows_at: Callable[[int], Array], entries: int, height: int, ranges: int) -> Array:
    """The edges between row ranges of about equal work, judged from a sample of the entries."""
    if ranges == 1:
        return _NO_BOUNDS
    step = (entries + height) // (_SAMPLES_PER_RANGE * ranges) | 1
    # Clearing a row costs about as much as adding an entry to it.
    sample = np.concatenate((rows_at(step), np.arange(0, height, step)), dtype=INT64)
    sample.sort()
    return np.clip(sample[len(sample) * np.arange(1, ranges) // ranges], 0, height)
