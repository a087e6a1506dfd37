"""The plan for a product of two sparse matrices whose result is dense."""

from tensorsmith.core import memory
from tensorsmith.core.checks import Array
from tensorsmith.kernels.runtime import threads
from tensorsmith.kernels.runtime.target import CACHE_LINE
from tensorsmith.kernels.sparse.products.spgemm_dense import multiply_by_panels, scatter_into_rows
from tensorsmith.products.operands import (
    all_finite,
    checked_csr,
    compressed,
    line_lengths,
    sampled_sum,
    shorten_inner_axis,
)
from tensorsmith.sparse.arrays import mostly_unused
from tensorsmith.sparse.formats.csr import Csr, Storage, one_index_width

_PANEL_BYTES, _MOST_LANES = 128, 32
# One row of a panel takes as long as this many scattered multiply-adds.
_PANEL_STEP_COST = 2


def _are_transposes(a: Storage, b: Storage) -> bool:
    """Whether one is the other's `.T`, which shares its arrays."""
    if {a.name, b.name} != {"csr", "csc"} or a.shape != b.shape[::-1]:
        return False
    pairs = zip(a.arrays(), b.arrays(), strict=True)
    return all(x.__array_interface__ == y.__array_interface__ for x, y in pairs)


def _panels_are_faster(steps: int, products: int, cells: int) -> bool:
    return _PANEL_STEP_COST * steps + cells < products


def _by_panels(a: Csr, columns: Csr, y: Array, symmetric: bool, lanes: int, work: int) -> None:
    count = -(-y.shape[1] // lanes)
    team = min(threads.team_size(work), count)
    size = team * (a.shape[1] + 1) * lanes
    # A panel's row that starts on a cache line takes a third fewer of them.
    room = memory.allocate((size + CACHE_LINE,), y.dtype)
    panels = room[-room.ctypes.data % CACHE_LINE // y.itemsize :]
    task = threads.job(team, min(count, threads.chunk_count(team, work, per_thread=64)))
    multiply_by_panels(
        task, *a.arrays(), *columns.arrays(), y, panels, a.shape[1], symmetric, lanes
    )


def spgemm_into_dense(a: Storage, b: Storage, y: Array) -> None:
    """Set the C-ordered `y` to a @ b, in its dtype."""
    symmetric = _are_transposes(a, b)
    if mostly_unused(b.shape[0], a.nnz + b.nnz):
        a, b = shorten_inner_axis(a, b)
    left, right = checked_csr(a.astype(y.dtype)), compressed(b)
    if not y.size:
        return
    products = sampled_sum(line_lengths(right, 0), left.indices)
    lanes = min(_PANEL_BYTES // y.itemsize, _MOST_LANES)
    steps = -(-y.shape[1] // lanes) * (left.work // (1 + symmetric) + left.shape[1])
    if _panels_are_faster(steps, products, y.size) and all_finite(left.data):
        columns = left if symmetric else right.astype(y.dtype).to_csr(transpose=True)
        left, columns = one_index_width(left, columns)
        _by_panels(left, columns, y, symmetric, lanes, _PANEL_STEP_COST * steps)
        return
    left, rows = one_index_width(left, right.astype(y.dtype).to_csr())
    task = threads.split(products + left.work + y.size // 8)
    scatter_into_rows(task, *left.arrays(), *rows.arrays(), y, y.shape[1])
