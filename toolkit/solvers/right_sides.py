"""Right sides in blocks, as kernels take them: C-ordered, of one column or of one wide vector."""

from collections.abc import Callable

import numpy as np

from tensorsmith.copying.engine import copy_into
from tensorsmith.core import memory
from tensorsmith.core.checks import Array, DType
from tensorsmith.kernels.runtime.target import register_bytes

# So many columns take about as long one by one as in a wide block that is mostly zeros.
_FEW = 3


def wide_lanes(itemsize: int) -> int:
    return min(2 * register_bytes() // itemsize, 16)


def solve_in_blocks(solve: Callable[[Array], Array], b: Array, dtype: DType) -> Array:
    """`solve` gets each block and must not change it. A matrix comes back in Fortran order."""
    size = b.shape[0]
    if b.ndim == 1:
        return solve(memory.contiguous(b, dtype).reshape(size, 1)).reshape(size)
    x, lanes, first = memory.allocate(b.shape[::-1], dtype).T, wide_lanes(dtype.itemsize), 0
    b = b if b.dtype == dtype else memory.contiguous(b, dtype)
    while (left := b.shape[1] - first) > _FEW:
        count = min(left, lanes)
        block = memory.allocate((size, lanes), dtype, zeroed=count < lanes)
        copy_into(block[:, :count], b[:, first : first + count])
        copy_into(x[:, first : first + count], solve(block)[:, :count])
        first += count
    for column in range(first, b.shape[1]):
        x[:, column : column + 1] = solve(np.ascontiguousarray(b[:, column : column + 1]))
    return x
