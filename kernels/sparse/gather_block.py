"""CSR times a C-ordered matrix: a row of the result is summed in registers and stored once."""

from tensorsmith.kernels.compiler import Lanes, kernel
from tensorsmith.kernels.job_board import my_share
from tensorsmith.kernels.span import Indices, Values, ValuesOut, checked, checked_end, within
from tensorsmith.kernels.sparse.partition import pass_width, rows_of_chunk
from tensorsmith.kernels.status import OK
from tensorsmith.kernels.vector import add, load, multiply_add, prefetch_vector, store, zeros

# Up to this many lanes, one entry at a time cannot keep the adders busy.
_NARROW = 4
_AHEAD = 12
_NEAR = 16


@kernel
def csr_times_block(
    task: int,
    indptr: Indices,
    indices: Indices,
    data: Values,
    x: Values,
    width: int,
    y: ValuesOut,
    y_step: int,
    fetch_ahead: bool,
    lanes: Lanes,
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
        left = 0
        while left < width:
            right = left + pass_width(width - left, lanes) - lanes
            low, high = zeros(y, lanes), zeros(y, lanes)
            at = start
            if lanes <= _NARROW:
                other_low, other_high = zeros(y, lanes), zeros(y, lanes)
                while at + 1 < end:
                    if at + 1 < fetch_until:
                        prefetch_vector(x, indices[at + _AHEAD] * width, 1)
                        prefetch_vector(x, indices[at + _AHEAD + 1] * width, 1)
                    source = checked(indices[at], x_rows) * width
                    other = checked(indices[at + 1], x_rows) * width
                    value, other_value = data[at], data[at + 1]
                    low = multiply_add(low, value, load(x, source + left, lanes))
                    high = multiply_add(high, value, load(x, source + right, lanes))
                    other_low = multiply_add(other_low, other_value, load(x, other + left, lanes))
                    other_high = multiply_add(
                        other_high, other_value, load(x, other + right, lanes)
                    )
                    at += 2
                low, high = add(low, other_low), add(high, other_high)
            while at < end:
                if at < fetch_until:
                    coming = indices[at + _AHEAD] * width
                    prefetch_vector(x, coming + left, lanes)
                    prefetch_vector(x, coming + right, lanes)
                source, value = checked(indices[at], x_rows) * width, data[at]
                low = multiply_add(low, value, load(x, source + left, lanes))
                high = multiply_add(high, value, load(x, source + right, lanes))
                at += 1
            store(y, row * y_step + left, low)
            store(y, row * y_step + right, high)
            left = right + lanes
        start = end
        row += 1
    return OK
