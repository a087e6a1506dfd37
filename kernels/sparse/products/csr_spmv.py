"""CSR times a vector: each row gathers from `x`."""

from tensorsmith.kernels.partition import rows_of_chunk
from tensorsmith.kernels.runtime.launcher import kernel, my_share
from tensorsmith.kernels.runtime.signature import Indices, Values, ValuesOut
from tensorsmith.kernels.simd import (
    add,
    checked,
    checked_end,
    first_lanes,
    gather,
    load,
    multiply_add,
    prefetch,
    sum_lanes,
    zero,
    zeros,
)
from tensorsmith.kernels.status import OK

_LANES = 8
# Rows of fewer entries on average are mostly added one by one.
_SHORT = 7
# Entries to fetch ahead: the processor's own prefetcher stops at every page.
_AHEAD = 256


@kernel
def csr_spmv(
    task: int, indptr: Indices, indices: Indices, data: Values, x: Values, y: ValuesOut
) -> int:
    """y = A @ x, checking A on the way."""
    chunk, chunks, _ = my_share(task)
    row, last = rows_of_chunk(indptr, chunk, chunks)
    at = indptr[row]
    # Among longer rows a short one is cheaper as a vector, since telling them apart is a guess.
    scalar_below = _LANES if data.size < _SHORT * y.size else 0
    while row < last:
        end = checked_end(indptr[row + 1], at, data.size)
        prefetch(data, at + _AHEAD)
        prefetch(indices, at + _AHEAD)
        total = zero(y)
        if end - at < scalar_below:
            # A constant count is unrolled, and a short row then takes one jump instead of many.
            for _ in range(_LANES - 1):
                if at == end:
                    break
                total = multiply_add(total, data[at], x[checked(indices[at], x.size)])
                at += 1
        elif end + _LANES <= data.size:
            sums = zeros(y, _LANES)
            while at + _LANES < end:
                sums = multiply_add(sums, load(data, at, _LANES), gather(x, indices, at, _LANES))
                at += _LANES
                prefetch(data, at + _AHEAD)
                prefetch(indices, at + _AHEAD)
            # The last vector runs into the next rows, and drops those lanes. That saves a loop
            # whose length cannot be predicted.
            values, picked = load(data, at, _LANES), gather(x, indices, at, _LANES)
            products = multiply_add(zeros(y, _LANES), values, picked)
            total = sum_lanes(add(sums, first_lanes(products, end - at)))
        else:
            for entry in range(at, end):
                total = multiply_add(total, data[entry], x[checked(indices[entry], x.size)])
        y[row], row, at = total, row + 1, end
    return OK
