"""CSR times a C-ordered matrix: a row of the result is summed in registers and stored once."""

from tensorsmith.kernels.partition import pass_width, rows_of_chunk
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import Constant, Indices, Values, ValuesOut
from tensorsmith.kernels.simd import (
    add,
    checked,
    checked_end,
    load_ends,
    multiply_add,
    prefetch,
    prefetch_vector,
    store_ends,
    within,
    zero_ends,
)
from tensorsmith.kernels.status import OK

# Up to this many lanes, one entry at a time cannot keep the adders busy.
_NARROW = 4
_AHEAD = 20
_NEAR = _ROWS_AHEAD = 16
_ENTRIES_AHEAD = 256


@kernel
def csr_spmm(
    task: int,
    indptr: Indices,
    indices: Indices,
    data: Values,
    x: Values,
    width: int,
    y: ValuesOut,
    y_step: int,
    fetch_ahead: bool,
    lanes: Constant,
) -> int:
    """y[:, :width] = A @ x for `width >= lanes`, checking A. Rows of y are `y_step` apart."""
    chunk, chunks, _ = my_share(task)
    row, last = rows_of_chunk(indptr, chunk, chunks)
    x_rows = x.size // width
    start, middle, fetch_until = indptr[row], 0, 0
    while row < last:
        end = checked_end(indptr[row + 1], start, data.size)
        if fetch_ahead and start < end:
            # A row that reads beside the last one finds its data cached, or already on its way.
            previous, middle = middle, indices[(start + end) >> 1]
            fetch_until = 0 if within(middle - previous + _NEAR, 2 * _NEAR) else data.size - _AHEAD
            # But for the last column of a stencil, whose row of x no earlier one has read.
            coming = (indices[end - 1] + _ROWS_AHEAD) * width
            prefetch_vector(x, coming, lanes)
            prefetch_vector(x, coming + lanes, lanes)
            prefetch(data, start + _ENTRIES_AHEAD)
            prefetch(indices, start + _ENTRIES_AHEAD)
        left = 0
        while left < width:
            right = left + pass_width(width - left, lanes) - lanes
            sums, at = zero_ends(y, lanes), start
            if lanes <= _NARROW:
                more = zero_ends(y, lanes)
                while at + 1 < end:
                    if at + 1 < fetch_until:
                        # Even a short row of x may lie across two cache lines.
                        for step in range(2):
                            coming = indices[at + _AHEAD + step] * width
                            prefetch(x, coming)
                            prefetch(x, coming + width - 1)
                    one = checked(indices[at], x_rows) * width
                    two = checked(indices[at + 1], x_rows) * width
                    sums = multiply_add(
                        sums, data[at], load_ends(x, one + left, one + right, lanes)
                    )
                    more = multiply_add(
                        more, data[at + 1], load_ends(x, two + left, two + right, lanes)
                    )
                    at += 2
                sums = add(sums, more)
            while at < end:
                if at < fetch_until:
                    coming = indices[at + _AHEAD] * width
                    prefetch_vector(x, coming + left, lanes)
                    prefetch_vector(x, coming + right, lanes)
                    prefetch(x, coming + right + lanes - 1)
                one = checked(indices[at], x_rows) * width
                sums = multiply_add(sums, data[at], load_ends(x, one + left, one + right, lanes))
                at += 1
            store_ends(y, row * y_step + left, row * y_step + right, sums)
            left = right + lanes
        start = end
        row += 1
    return OK
